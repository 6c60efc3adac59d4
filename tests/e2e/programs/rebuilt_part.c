// A library of rebuilt_app.c. NAME is its function, and PADDING makes its file larger.
#include "common.h"

const char padding[PADDING] = {BUILD};

TRACED void NAME(void) { burn_ms(40); }
