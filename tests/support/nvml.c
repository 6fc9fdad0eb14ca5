/* A stand-in for libnvidia-ml.so.1, with boards of constant power. It tests plumbing only.
 * STAND_IN_GPUS lists them as "watts:flags:pid", apart by commas. Flags: e has an energy counter,
 * p reports power, m is split by MIG, x is another model. pid is a process on it: 0 for none, -1
 * for the caller. Board N's UUID starts with GPU-N000, and its MIG device is MIG-N. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { OK = 0, INVALID = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7, MOST = 8 };
typedef struct { double watts; char flags[8]; int pid; } Board;
static Board boards[MOST];
static char mig_devices[MOST];
static unsigned count;

static int has(Board *board, char flag) { return strchr(board->flags, flag) != NULL; }

int nvmlInitWithFlags(unsigned flags) {
    const char *text = getenv("STAND_IN_GPUS");
    int used;
    for (count = 0; count < MOST; count++, text += used + (text[used] == ',')) {
        Board *b = &boards[count];
        if (sscanf(text, "%lf:%7[a-z]:%d%n", &b->watts, b->flags, &b->pid, &used) != 3) break;
    }
    return OK;
}
int nvmlShutdown(void) { return OK; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { strcpy(text, "0.0"); return OK; }
int nvmlDeviceGetCount_v2(unsigned *out) { *out = count; return OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Board **out) {
    *out = &boards[index];
    return index < count ? OK : INVALID;
}
int nvmlDeviceGetHandleByUUID(const char *uuid, char **out) {
    unsigned index;
    if (sscanf(uuid, "MIG-%u", &index) != 1 || index >= count) return NOT_FOUND;
    *out = &mig_devices[index];
    return OK;
}
int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(char *device, Board **out) {
    *out = &boards[device - mig_devices];
    return OK;
}
int nvmlDeviceGetUUID(Board *board, char *text, unsigned size) {
    snprintf(text, size, "GPU-%d000abcd-0000", (int)(board - boards));
    return OK;
}
int nvmlDeviceGetName(Board *board, char *text, unsigned size) {
    strcpy(text, has(board, 'x') ? "Other Stand-in" : "Stand-in");
    return OK;
}
int nvmlDeviceGetTotalEnergyConsumption(Board *board, unsigned long long *millijoules) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *millijoules = board->watts * (now.tv_sec * 1e3 + now.tv_nsec / 10000000 * 10);
    return has(board, 'e') ? OK : NOT_SUPPORTED;
}
int nvmlDeviceGetPowerUsage(Board *board, unsigned *milliwatts) {
    *milliwatts = board->watts * 1e3;
    return has(board, 'p') ? OK : NOT_SUPPORTED;
}
int nvmlDeviceGetMigMode(Board *board, unsigned *current, unsigned *pending) {
    *current = *pending = 1;
    return has(board, 'm') ? OK : NOT_SUPPORTED;
}
int nvmlDeviceGetClockInfo(Board *board, unsigned kind, unsigned *megahertz) {
    *megahertz = kind == 1 ? 1400 : 1200;
    return OK;
}
int nvmlDeviceGetComputeRunningProcesses_v3(Board *board, unsigned *found, unsigned *pid) {
    *found = board->pid != 0;
    if (*found && !pid) return TOO_SMALL;
    if (*found) *pid = board->pid < 0 ? getpid() : board->pid;
    return OK;
}
