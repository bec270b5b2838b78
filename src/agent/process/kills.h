/* What the top process can say of kills for lack of memory when nothing is recorded. */
#ifndef TN_AGENT_PROCESS_KILLS_H
#define TN_AGENT_PROCESS_KILLS_H

void tn_kills_start_counting(void);

/* Says nothing unless the cgroup's count has risen and a process of the tree has vanished. */
void tn_kills_say(void);

#endif
