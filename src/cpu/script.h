/* The host's side of device/script.h. */
#ifndef CPU_SCRIPT_H
#define CPU_SCRIPT_H

#include "device/script.h"

typedef bool (*KernelFunction)(const Kernel *kernel);

Script *cpu_write_script(const ScriptLine *lines, size_t count);

/* `run` runs any other kind of kernel. */
bool cpu_run_script(const Kernel *kernel, KernelFunction run);

#endif
