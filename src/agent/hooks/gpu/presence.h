/* Noticing that a process uses a GPU, and through what. */
#ifndef TN_AGENT_HOOKS_GPU_PRESENCE_H
#define TN_AGENT_HOOKS_GPU_PRESENCE_H

/* Call when a recorded process has made a shared mapping of an open file. Keeps errno. */
void tn_presence_note_mapping(int file);

#endif
