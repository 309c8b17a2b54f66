/* What GCC and Clang cannot guess about mypyc's run-time functions. setup.py puts this before the generated C.
 *
 * Much of that C is for errors and for huge integers. Marked cold, it is compiled for size, and laid out apart from
 * the code that runs. The hints change no behaviour. */

#include <stddef.h>
#include <stdint.h>

struct _object;
#define COLD __attribute__((cold, noinline))

COLD void CPy_AddTraceback(const char *, const char *, int, struct _object *);
COLD void CPy_TypeError(const char *, struct _object *);
COLD void CPy_TypeErrorTraceback(const char *, const char *, int, struct _object *, const char *, struct _object *);
COLD void CPy_AttributeError(const char *, const char *, const char *, const char *, int, struct _object *);
COLD void CPyError_OutOfMemory(void);
COLD void CPyTagged_IncRef(size_t);
COLD void CPyTagged_DecRef(size_t);
COLD void CPy_LargeIndexError(size_t, const char *);
__attribute__((cold)) void PyErr_SetString(struct _object *, const char *);

inline struct _object *CPyList_GetItem(struct _object *, size_t);
inline struct _object *CPyList_GetItemInt64(struct _object *, int64_t);

#undef COLD

#ifdef __clang__
#define UNOPTIMIZED __attribute__((optnone))
#else
#define UNOPTIMIZED __attribute__((optimize("O0")))
#endif
