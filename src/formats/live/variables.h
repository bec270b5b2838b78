/* The environment's TENURE_* variables as a whole: which names there are, and whether someone has
 * acted on them. Nothing here calls malloc. */
#ifndef TN_FORMATS_LIVE_VARIABLES_H
#define TN_FORMATS_LIVE_VARIABLES_H

#include "formats/live/settings.h"

/* Private: the digest of the settings that an ancestor has acted on, and complained of. */
#define TN_SETTLED_VARIABLE "TENURE_PRIVATE_SETTLED"

enum {
    TN_DIGEST_BYTES = 17
};

/* Fails for an entry of the environment whose name looks like one of ours and is not. */
TN_MUST_CHECK tn_status tn_variable_check_name(const char *entry);

/* Changes with any of the user's settings. */
void tn_variables_digest(char *const *entries, char out_digest[TN_DIGEST_BYTES]);

#endif
