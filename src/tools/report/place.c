/* Naming a place in one line. */
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/text.h"
#include "tools/report/wording.h"

enum {
    MOST_PATH_CHARACTERS = 400,
    MOST_NAME_CHARACTERS = 100,
};

static const char *shorten(const char *path) {
    const char *packages = strstr(path, "-packages/");
    if (packages != NULL) {
        return packages + strlen("-packages/");
    }
    char folder[PATH_MAX];
    size_t length = getcwd(folder, sizeof folder) == NULL ? 0 : strlen(folder);
    bool is_under = length > 1 && strncmp(path, folder, length) == 0 && path[length] == '/';
    return is_under ? path + length + 1 : path;
}

tn_place_name tn_say_place(const tn_place *place) {
    tn_place_name name = {"(no line)"};
    bool is_known = place->file[0] != '\0' || place->module[0] != '\0' || place->address != 0;
    FILE *stream = is_known ? fmemopen(name.text, sizeof name.text - 1, "w") : NULL;
    if (stream == NULL) {
        return name;
    }
    if (place->file[0] != '\0') {
        tn_text_print(stream, shorten(place->file), MOST_PATH_CHARACTERS);
        fprintf(stream, "%s%" PRIu32, tn_place_is_numbered_cell(place) ? ", line " : ":",
                place->line);
    } else {
        tn_text_print(stream, shorten(place->module), MOST_PATH_CHARACTERS);
        fprintf(stream, "+0x%" PRIx64, place->address);
    }
    if (place->function[0] != '\0') {
        fputs(" in ", stream);
        tn_text_print(stream, place->function, MOST_NAME_CHARACTERS);
    }
    (void)fclose(stream);
    return name;
}
