#include "tools/collect/census/named.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

tn_status tn_named_add(tn_map *files, uint64_t identity, tn_named_file file) {
    if (files->slot_words == 0) {
        *files = TN_MAP_OF(tn_named_file);
    }
    if (tn_map_find(files, (tn_key){identity, 0}) == NULL) {
        tn_named_file *place = tn_map_reach(files, (tn_key){identity, 0});
        TN_TRY_MEMORY(place);
        *place = file;
    }
    return TN_OK;
}

static tn_status count_folder(DIR *folder, const tn_map *files, tn_map *left, tn_map *shared_files,
                              tn_heir_finder find_heir, void *context) {
    struct stat status;
    uint64_t device = fstat(dirfd(folder), &status) == 0 ? status.st_dev : 0;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        uint64_t identity = tn_identify_file(device, entry->d_ino);
        const tn_named_file *file = tn_map_find(files, (tn_key){identity, 0});
        if (file == NULL ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
            continue;
        }
        TN_TRY(tn_named_add(left, identity, *file));
        tn_parts *heir = find_heir(context, file->process);
        tn_key key = {status.st_ino, (uint64_t)major(device) << 32 | minor(device)};
        TN_TRY(heir == NULL
                   ? TN_OK
                   : tn_shared_files_add(shared_files, key, (uint64_t)status.st_blocks * 512, heir,
                                         file->stack));
    }
    return TN_OK;
}

tn_status tn_named_count(tn_map *files, tn_map *shared_files, tn_heir_finder find_heir,
                         void *context) {
    tn_map left = {0};
    tn_status status = TN_OK;
    DIR *folder = files->count == 0 ? NULL : opendir("/dev/shm");
    if (folder != NULL) {
        status = count_folder(folder, files, &left, shared_files, find_heir, context);
        closedir(folder);
    }
    tn_map_clear(files);
    *files = left;
    return status;
}
