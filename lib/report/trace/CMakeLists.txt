target_sources(flip_report PRIVATE notes.cc perfetto.cc perfetto_devices.cc waits_data.cc waits_text.cc)

# The archive, since flip loads no more shared libraries than it must.
find_path(OTF2_INCLUDE_DIR otf2/otf2.h)
find_library(OTF2_LIBRARY libotf2.a)
if(OTF2_INCLUDE_DIR)
  file(STRINGS ${OTF2_INCLUDE_DIR}/otf2/OTF2_GeneralDefinitions.h otf2_is_version_3
    REGEX "define OTF2_VERSION_MAJOR +3$")
endif()

if(OTF2_LIBRARY AND otf2_is_version_3)
  target_sources(flip_report PRIVATE otf2/archive.cc otf2/definitions.cc otf2/events.cc)
  target_include_directories(flip_report SYSTEM PRIVATE ${OTF2_INCLUDE_DIR})
  target_link_libraries(flip_report PRIVATE ${OTF2_LIBRARY})
else()
  message(STATUS "OTF2 3 was not found, so `flip export --format otf2` will not work")
  target_sources(flip_report PRIVATE without_otf2.cc)
endif()
