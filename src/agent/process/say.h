/* Our lines on the program's standard error. They bypass stdio, raise no SIGPIPE, and go only to
 * the file that was standard error at start-up: descriptor 2 may since have become a data file. */
#ifndef TN_AGENT_PROCESS_SAY_H
#define TN_AGENT_PROCESS_SAY_H

void tn_say_initialize(void);

/* Call as the program begins to exit, since many close standard error in an exit handler. */
void tn_say_hold_open(void);

/* Writes "tenure: ", the text with control characters escaped, and a newline. */
__attribute__((format(printf, 1, 2))) void tn_say(const char *format, ...);

#endif
