// A library of rebuilt_app.c. NAME is its function, and PADDING makes its file larger.
#include "common.h"

#ifdef PADDING
const char padding[PADDING] = {BUILD};
#endif

TRACED void NAME(void) { burn_ms(40); }
