/* Turning on `tenure run --share`. */
#ifndef TN_AGENT_PROCESS_SHARING_H
#define TN_AGENT_PROCESS_SHARING_H

/* Call as the library is loaded, with the heap on. Joins the run that the environment names, or
 * starts one for this process and its descendants. */
void tn_sharing_start(void);

#endif
