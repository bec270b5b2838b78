/* Runs the importer, whose first lines state what it takes and gives. */
#include "tools/plan/onnx.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/libc.h"
#include "base/os/platform.h"
#include "tools/files/own_files.h"

#define IMPORTER "tenure/onnx-import/import_model.py"

#define set_problem(model, ...)                                                                    \
    (void)snprintf((model)->problem, sizeof(model)->problem, __VA_ARGS__)

/* The importer's exit statuses, and ours for a Python that does not start. */
enum {
    BAD_MODEL = 10,
    BAD_DIMENSION = 11,
    NO_ONNX = 12,
    NO_PYTHON = -1,
};

enum {
    HEADER_LINES = 2
};

bool tn_onnx_is_model_name(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot != NULL && strcasecmp(dot, ".onnx") == 0;
}

/* Whatever Python prints goes to standard error, so that it cannot spoil the JSON. */
static int run_python(const char **arguments) {
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0) {
        return NO_PYTHON;
    }
    /* An inherited SIG_IGN would lose the exit status. */
    (void)signal(SIGCHLD, SIG_DFL);
    pid_t child = 0;
    int status = 0;
    bool ran = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO) == 0 &&
               posix_spawnp(&child, arguments[0], &actions, NULL, (char **)arguments, environ) == 0;
    while (ran && waitpid(child, &status, 0) != child) {
        ran = errno == EINTR;
    }
    posix_spawn_file_actions_destroy(&actions);
    if (!ran) {
        return NO_PYTHON;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* The Python beside the command comes first: pip put the command into its environment. */
static int run_a_python_with_onnx(const char **arguments) {
    char folder[PATH_MAX];
    char beside[PATH_MAX + sizeof "/python3"];
    int first = NO_PYTHON;
    if (tn_own_folder(folder) == TN_OK) {
        (void)snprintf(beside, sizeof beside, "%s/python3", folder);
        arguments[0] = beside;
        first = run_python(arguments);
    }
    arguments[0] = "python3";
    if (first != NO_PYTHON && first != NO_ONNX) {
        return first;
    }
    int second = run_python(arguments);
    return second == NO_PYTHON ? first : second;
}

static int run_importer(const char *importer, const char *path, const char *const *bindings,
                        FILE *table, FILE *notes) {
    char table_number[16];
    char notes_number[16];
    (void)snprintf(table_number, sizeof table_number, "%d", fileno(table));
    (void)snprintf(notes_number, sizeof notes_number, "%d", fileno(notes));
    const char *start[] = {NULL, "-B", importer, table_number, notes_number, path};
    size_t binding_count = 0;
    while (bindings[binding_count] != NULL) {
        binding_count++;
    }
    const char **arguments = calloc(TN_COUNT_OF(start) + binding_count + 1, sizeof *arguments);
    if (arguments == NULL) {
        return NO_PYTHON;
    }
    memcpy(arguments, start, sizeof start);
    memcpy(arguments + TN_COUNT_OF(start), bindings, binding_count * sizeof *bindings);
    int status = run_a_python_with_onnx(arguments);
    free(arguments);
    rewind(table);
    rewind(notes);
    return status;
}

static tn_status read_notes(FILE *notes, tn_onnx_model *model) {
    size_t capacity = 0;
    TN_TRY(getdelim(&model->notes, &capacity, '\0', notes) < 0 ? TN_IO_ERROR : TN_OK);
    for (char *rest = model->notes; rest != NULL;) {
        TN_TRY(tn_vector_push(&model->lines, strsep(&rest, "\n")));
    }
    return TN_OK;
}

static const char *line_at(const tn_onnx_model *model, uint64_t index) {
    return index < model->lines.count ? model->lines.items[index] : "";
}

static tn_status explain(const char *path, int status, tn_onnx_model *model) {
    const char *note = line_at(model, 0);
    if (status == NO_PYTHON) {
        set_problem(model, "reading an ONNX model needs python3 (3.10 or later) in PATH, with "
                           "the onnx package: python3 -m pip install onnx");
    } else if (status == NO_ONNX) {
        set_problem(model, "reading an ONNX model needs the onnx package: %s -m pip install onnx",
                    note);
    } else if (status == BAD_MODEL || status == BAD_DIMENSION) {
        set_problem(model, "%s: %s", path, note);
    } else {
        set_problem(model, "%s: the ONNX importer ended with status %d", path, status);
    }
    return status == BAD_DIMENSION ? TN_INVALID_ARGUMENT : TN_IO_ERROR;
}

tn_status tn_onnx_import(const char *path, const char *const *bindings, tn_onnx_model *out_model) {
    *out_model = (tn_onnx_model){0};
    char importer[PATH_MAX];
    if (tn_own_file(TN_DATA_FROM_COMMAND, "../share", IMPORTER, importer) != TN_OK) {
        set_problem(out_model, "%s", tn_status_message());
        return TN_IO_ERROR;
    }
    out_model->table = tn_os_open_scratch_file();
    FILE *notes = out_model->table == NULL ? NULL : tn_os_open_scratch_file();
    if (notes == NULL) {
        set_problem(out_model, "cannot make a file for the ONNX importer: %s", strerror(errno));
        return TN_IO_ERROR;
    }
    int status = run_importer(importer, path, bindings, out_model->table, notes);
    bool has_notes = read_notes(notes, out_model) == TN_OK;
    (void)fclose(notes);
    if (status != 0 || !has_notes) {
        return explain(path, status, out_model);
    }
    out_model->weight_bytes = strtoull(line_at(out_model, 0), NULL, 10);
    out_model->step_count = strtoull(line_at(out_model, 1), NULL, 10);
    return TN_OK;
}

void tn_onnx_model_destroy(tn_onnx_model *model) {
    if (model->table != NULL) {
        (void)fclose(model->table);
    }
    free(model->notes);
    free(model->lines.items);
    *model = (tn_onnx_model){0};
}

const char *tn_onnx_get_step_name(const tn_onnx_model *model, uint64_t step) {
    return step < model->step_count ? line_at(model, HEADER_LINES + step) : "";
}

const char *tn_onnx_get_type_name(const tn_onnx_model *model, uint64_t row) {
    return line_at(model, HEADER_LINES + model->step_count + row);
}
