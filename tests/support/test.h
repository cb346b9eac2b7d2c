/* Everything that a test file needs: cmocka, the public API and the helpers beside this file. */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <windrow.h>

#include "support/child.h"
#include "support/modes.h"
#include "support/rng.h"
#include "support/scale.h"
#include "support/stack.h"

#endif
