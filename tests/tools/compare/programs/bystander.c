/* A library that can be preloaded, and has no malloc. */
const int compare_bystander = 1;
