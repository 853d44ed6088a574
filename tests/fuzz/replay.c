/* Stands in for libFuzzer: gives the target each file of one folder. */
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/fuzz.h"

static void replay(const char *path) {
    FILE *file = fopen(path, "re");
    require(file && fseek(file, 0, SEEK_END) == 0);
    size_t size = (size_t)ftell(file);
    uint8_t *bytes = memory_resize(NULL, MAX_OF(size, 1));
    rewind(file);
    require(fread(bytes, 1, size, file) == size);
    fclose(file);
    puts(path);
    fflush(stdout);
    LLVMFuzzerTestOneInput(bytes, size);
    free(bytes);
}

int main(int count, char **arguments) {
    glob_t found;
    require(count > 1 && chdir(arguments[1]) == 0 && glob("*", 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        replay(found.gl_pathv[i]);
    globfree(&found);
    return 0;
}
