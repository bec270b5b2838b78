# Files that come with the command: the ONNX importer, alert rules, the man page and completion.

file(GLOB_RECURSE importer_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python
     ${PROJECT_SOURCE_DIR}/python/onnx-import/*.py)
foreach(file IN LISTS importer_files)
  get_filename_component(folder ${file} DIRECTORY)
  configure_file(python/${file} share/tenure/${file} COPYONLY)
  install(FILES python/${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/tenure/${folder})
endforeach()

install(DIRECTORY share/prometheus DESTINATION ${CMAKE_INSTALL_DATADIR}/tenure)
install(FILES share/man/tenure.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES share/completion/tenure.bash RENAME tenure
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES share/completion/tenure.zsh RENAME _tenure
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES share/completion/tenure.fish
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
