// What the library was built for.
#include "weft_sim.h"

#include "built.h"

const char *weft_version(void) { return WEFT_VERSION; }

weft_config weft_config_built(void) { return (weft_config)CORE_CONFIG; }

const char *weft_rtl_hash(void) { return CORE_HASH; }
