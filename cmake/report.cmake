# What `tenure report` is made of.

tenure_sources(report_sources tools/report)

# The page's files become two C arrays, the text before its data and the text after.
set(page_folder ${PROJECT_SOURCE_DIR}/src/tools/report/page)
file(READ ${page_folder}/page.html page)
set(page_parts page.css data.js parts.js timeline.js workers.js flame.js pool.js gpus.js
    main.js)
foreach(part IN LISTS page_parts)
  file(READ ${page_folder}/${part} text)
  string(REPLACE "@${part}@" "${text}" page "${page}")
endforeach()
list(TRANSFORM page_parts PREPEND ${page_folder}/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_folder}/page.html ${page_parts})
string(REGEX MATCH "^(.*)@data@(.*)$" page "${page}")
string(HEX "${CMAKE_MATCH_1}" page_head)
string(HEX "${CMAKE_MATCH_2}" page_tail)
string(REGEX REPLACE "(..)" "0x\\1," page_head "${page_head}")
string(REGEX REPLACE "(..)" "0x\\1," page_tail "${page_tail}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/page_text.c CONTENT
     "const unsigned char tn_page_head[] = {@page_head@0};
const unsigned char tn_page_tail[] = {@page_tail@0};
" @ONLY)

add_library(tenure_report OBJECT ${report_sources} ${PROJECT_BINARY_DIR}/page_text.c)
target_link_libraries(tenure_report PUBLIC tenure_tools $<$<PLATFORM_ID:Linux>:needs::dw> needs::z m)
target_link_libraries(tenure_command PRIVATE tenure_report)
