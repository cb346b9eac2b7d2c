/* How `windrow run` learns that the library was loaded: it names an empty directory in this
 * variable, and the library removes that directory. */
#ifndef WINDROW_LIBGC_RUN_MARKER_H
#define WINDROW_LIBGC_RUN_MARKER_H

#define LIBGC_MARKER_VARIABLE "WINDROW_RUN_MARKER"

#endif
