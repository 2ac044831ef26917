// Keeps a command's outputs off its inputs and off each other, under whatever names and links they are given.
// Devices and pipes may be shared. Until file_claims_begin nothing is refused, as suits a long-lived process.
#ifndef DRIVER_BASE_HOSTED_FILE_CLAIMS_H
#define DRIVER_BASE_HOSTED_FILE_CLAIMS_H

#include <linux/limits.h>

#include "weft_status.h"

void file_claims_begin(void);
void file_claims_end(void);

// Refuses a file that is an output.
WEFT_CHECKED weft_status file_claim_input(const char *path);

// Refuses a file that is an input or already an output, so call it once for each.
WEFT_CHECKED weft_status file_claim_output(const char *path);

// Refuses a file that is an input, and claims nothing.
WEFT_CHECKED weft_status file_check_not_input(const char *path);

// Unlike realpath, this also follows a link whose target is yet to be written.
void file_follow_links(const char *given, char path[PATH_MAX]);

#endif
