/* The exported twins of the inline functions. */
#ifndef WR_DEFINE_TWINS
#define WR_DEFINE_TWINS
#endif
#include "windrow.h"
