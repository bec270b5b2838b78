/* Strings, errors and arrays. */
#include <string.h>

#include "objects.h"

/* A string, or an error with that description. */
typedef struct text {
    object base;
    char characters[];
} text;

typedef struct array {
    object base;
    const tn_id *elements;
    uint64_t count;
} array;

static void *string_class;
static void *error_class;
static void *array_class;

static tn_id make_with_text(void *class, const char *characters) {
    size_t size_bytes = strlen(characters) + 1;
    text *made = make(class, sizeof *made + size_bytes, NULL);
    memcpy(made->characters, characters, size_bytes);
    return autorelease(made);
}

tn_id make_text(const char *characters) {
    return make_with_text(string_class, characters);
}

tn_id make_error(const char *characters) {
    return make_with_text(error_class, characters);
}

const char *read_text(tn_id string) {
    return ((text *)expect(string, string_class))->characters;
}

static tn_id make_string(SELF, const char *characters, uint64_t encoding) {
    REQUIRE(self == string_class && encoding == tn_NSUTF8StringEncoding, "not a UTF-8 NSString");
    return strikes() ? NULL : make_text(characters);
}

static const char *get_text(SELF) {
    return read_text(self);
}

static tn_id describe(SELF) {
    return make_text(((text *)self)->characters);
}

static void finish_array(tn_id self) {
    const array *list = self;
    for (uint64_t i = 0; i < list->count; i++) {
        drop(list->elements[i]);
    }
}

tn_id make_array(const tn_id *permanent_elements, uint64_t count) {
    array *made = make(array_class, sizeof *made, finish_array);
    for (made->elements = permanent_elements; made->count < count; made->count++) {
        keep(permanent_elements[made->count]);
    }
    return made;
}

static uint64_t count(SELF) {
    return ((array *)self)->count;
}

static tn_id element(SELF, uint64_t index) {
    REQUIRE(index < ((array *)self)->count, "an index is past an array's end");
    return ((array *)self)->elements[index];
}

__attribute__((constructor)) static void define_classes(void) {
    string_class = define_class("NSString");
    ADD(((object *)string_class)->class, make_string, make_string);
    ADD(string_class, text, get_text);
    error_class = define_class("NSError");
    ADD(error_class, description, describe);
    array_class = define_class("NSArray");
    ADD(array_class, count, count);
    ADD(array_class, element, element);
}
