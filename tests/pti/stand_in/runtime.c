/* A stand-in for libascendcl.so, which the test programs are linked against. Without msPTI its functions do nothing.
 * Each collective copies through the dynamic linker, so that one intercepted call lies inside another. */
int aclrtMemcpyAsync(const char *argument);

/* A way to open a device that msPTI does not intercept. The result shows that the argument arrived. */
int rtSetDevice(int device) { return device; }

#define FUNCTION(name, domain, id, effect) \
    int name(const char *argument) { return domain == 2 ? aclrtMemcpyAsync(argument) : 0; }
#include "functions.h"
