# cmake -DCONSTANT=NAME -DFILES=LIST -DOUTPUT=FILE -P embed.cmake: writes C++ that defines a constant of assets.h.

set(text "")
foreach(file IN LISTS FILES)
  file(READ ${file} part)
  string(TOLOWER "${part}" lower)
  if(lower MATCHES "</script|</style|<!--|\\)flip_asset\"")
    message(FATAL_ERROR "${file} cannot stand inside a page, as it contains ${CMAKE_MATCH_0}")
  endif()
  string(APPEND text "${part}\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"report/html/assets.h\"
using std::operator\"\"sv;
constinit const std::string_view flip::report::html::${CONSTANT} = R\"flip_asset(${text})flip_asset\"sv;
")
