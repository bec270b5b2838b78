# bench/corpus.py compiles these itself. The target is for the linters.
enable_language(CXX)
file(GLOB native_programs CONFIGURE_DEPENDS */native/*.c */native/*.cpp)
add_library(corpus_programs OBJECT EXCLUDE_FROM_ALL ${native_programs})
