#include "base/fault.h"

void fault_point(const char *step)
{
    (void)step;
}
