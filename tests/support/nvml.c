/* A stand-in for libnvidia-ml.so.1, whose calls behave as nvml.h describes. It tests plumbing only.
 *
 * STAND_IN_GPUS lists the boards as "watts:flags:pid", apart by commas. pid is a process on the
 * board: 0 for none, -1 for the caller. Board N's UUID starts with GPU-N000, and its MIG device is
 * MIG-N. The flags:
 *   e  has an energy counter                p  reports power
 *   m  is split by MIG                      x  is another model
 *   a  is a GA100, whose power is not averaged over a second
 *   o  has an older driver, without NVML_FI_DEV_POWER_INSTANT
 *   g  is on a Grace module, whose counter takes in 130 W of CPU and memory
 *   u  does not support the process queries d  denies them
 *   h  has a busy user in another pid namespace, which is not listed
 *   b  is busy, though nobody holds memory  q  does not support the memory queries
 * Settings may follow the pid, as in "70:ep:0:limit=700:freeze=5":
 *   limit   the power limit in watts        gain    a factor by which the counter is wrong
 *   freeze  the second, counted from nvmlInit, at which the counter stops
 *
 * The load changes through the file that STAND_IN_LOAD names, which may grow at any time. Its lines
 * are "seconds board watts", in order of time on CLOCK_MONOTONIC. Sensors update every 100 ms.
 * A test that loads the library itself may set stand_in_now_s, which then replaces the clock. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { OK, INVALID = 2, NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND = 6, TOO_SMALL, MOST = 8 };
enum { POWER_AVERAGE = 185, POWER_INSTANT, MODULE_SCOPE = 1, UNSIGNED_INT = 1 };
typedef unsigned long long Count;
typedef struct { double watts, limit_w, gain, freeze_s; char flags[16]; int pid; } Board;
typedef struct { unsigned pid; Count bytes; unsigned instance, compute_instance; } Process;
typedef struct { unsigned version; Count total, reserved, free, used; } Memory;
typedef struct {
    unsigned id, scope;
    long long timestamp, latency;
    unsigned type, status;
    union { unsigned milliwatts; double widest; } value;
} Field;

static const double UPDATE_S = 0.1, GRACE_W = 130;
static const Count MIB = 1 << 20, PROCESS_BYTES = 520 << 20;
static Board boards[MOST];
static char mig_devices[MOST];
static unsigned count;
static double started_s;
double stand_in_now_s;
int stand_in_shutdowns;

static int has(Board *board, char flag) { return strchr(board->flags, flag) != NULL; }

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return stand_in_now_s ? stand_in_now_s : now.tv_sec + now.tv_nsec / 1e9;
}
static double last_update_s(double at_s) { return (Count)(at_s / UPDATE_S) * UPDATE_S; }

/* The true joules from the clock's zero until a time. */
static double joules(Board *board, double until_s) {
    const char *path = getenv("STAND_IN_LOAD");
    FILE *file = path ? fopen(path, "r") : NULL;
    double total = 0, since_s = 0, watts = board->watts, at_s, next_w;
    int index;
    while (file && fscanf(file, "%lf %d %lf", &at_s, &index, &next_w) == 3 && at_s < until_s) {
        if (index != board - boards) continue;
        total += watts * (at_s - since_s);
        since_s = at_s, watts = next_w;
    }
    if (file) fclose(file);
    return total + watts * (until_s - since_s);
}
static unsigned milliwatts(Board *board, double averaged_s) {
    double at_s = last_update_s(now_s());
    return (joules(board, at_s) - joules(board, at_s - averaged_s)) / averaged_s * 1e3 + 0.5;
}

int nvmlInitWithFlags(unsigned flags) {
    const char *text = getenv("STAND_IN_GPUS");
    char name[8];
    double value;
    int used;
    started_s = now_s();
    for (count = 0; count < MOST; count++, text += *text == ',') {
        Board *b = &boards[count];
        if (sscanf(text, "%lf:%15[a-z]:%d%n", &b->watts, b->flags, &b->pid, &used) != 3) break;
        b->limit_w = b->watts > 300 ? b->watts : 300, b->gain = 1, b->freeze_s = 1e18;
        for (text += used; sscanf(text, ":%7[a-z]=%lf%n", name, &value, &used) == 2; text += used)
            *(name[0] == 'l' ? &b->limit_w : name[0] == 'g' ? &b->gain : &b->freeze_s) = value;
    }
    return OK;
}
int nvmlShutdown(void) { stand_in_shutdowns++; return OK; }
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
int nvmlDeviceGetMigMode(Board *board, unsigned *current, unsigned *pending) {
    *current = *pending = 1;
    return has(board, 'm') ? OK : NOT_SUPPORTED;
}
int nvmlDeviceGetClockInfo(Board *board, unsigned kind, unsigned *megahertz) {
    *megahertz = kind == 1 ? 1400 : 1200;
    return OK;
}

int nvmlDeviceGetTotalEnergyConsumption(Board *board, Count *millijoules) {
    double frozen_s = started_s + board->freeze_s;
    double at_s = last_update_s(now_s() < frozen_s ? now_s() : frozen_s);
    double total = board->gain * (joules(board, at_s) + (has(board, 'g') ? GRACE_W * at_s : 0));
    *millijoules = total * 1e3 + 0.5;
    return has(board, 'e') ? OK : NOT_SUPPORTED;
}
int nvmlDeviceGetPowerUsage(Board *board, unsigned *out) {
    *out = milliwatts(board, has(board, 'a') ? 0.001 : 1);
    return has(board, 'p') ? OK : NOT_SUPPORTED;
}
int nvmlDeviceGetFieldValues(Board *board, int size, Field *fields) {
    for (Field *field = fields; field < fields + size; field++) {
        int averaged = field->id == POWER_AVERAGE && !has(board, 'a');
        int module = field->scope == MODULE_SCOPE && has(board, 'g');
        int known = (averaged || field->id == POWER_INSTANT) && (module || field->scope == 0);
        field->status = known && has(board, 'p') && !has(board, 'o') ? OK : NOT_SUPPORTED;
        field->type = UNSIGNED_INT;
        field->value.milliwatts = milliwatts(board, averaged ? 1 : 0.001) + module * GRACE_W * 1e3;
    }
    return OK;
}
int nvmlDeviceGetEnforcedPowerLimit(Board *board, unsigned *out) {
    *out = board->limit_w * 1e3;
    return has(board, 'p') ? OK : NOT_SUPPORTED;
}

static int list(Board *board, int pid, unsigned *size, Process *processes) {
    if (has(board, 'u') || has(board, 'd')) return has(board, 'u') ? NOT_SUPPORTED : NO_PERMISSION;
    unsigned room = *size;
    *size = pid != 0;
    if (*size > room) return TOO_SMALL;
    if (pid) *processes = (Process){pid < 0 ? getpid() : pid, PROCESS_BYTES, -1, -1};
    return OK;
}
int nvmlDeviceGetComputeRunningProcesses_v3(Board *board, unsigned *size, Process *processes) {
    return list(board, board->pid, size, processes);
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(Board *board, unsigned *size, Process *processes) {
    return list(board, 0, size, processes);
}
int nvmlDeviceGetMemoryInfo_v2(Board *board, Memory *memory) {
    Count total = 81920 * MIB, reserved = 480 * MIB;
    Count used = 4 * MIB + ((board->pid != 0) + has(board, 'h')) * (PROCESS_BYTES + 5 * MIB);
    *memory = (Memory){memory->version, total, reserved, total - reserved - used, used};
    return has(board, 'q') ? NOT_SUPPORTED : OK;
}
int nvmlDeviceGetMemoryInfo(Board *board, Count total_free_used[3]) {
    Memory memory = {0};
    int status = nvmlDeviceGetMemoryInfo_v2(board, &memory);
    total_free_used[0] = memory.total, total_free_used[1] = memory.free;
    total_free_used[2] = memory.reserved + memory.used;
    return status;
}
int nvmlDeviceGetUtilizationRates(Board *board, unsigned gpu_and_memory[2]) {
    gpu_and_memory[0] = gpu_and_memory[1] = board->pid || has(board, 'h') || has(board, 'b') ? 90 : 0;
    return has(board, 'm') ? NOT_SUPPORTED : OK;
}
