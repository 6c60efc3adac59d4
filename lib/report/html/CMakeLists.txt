target_sources(flip_report PRIVATE counter_data.cc document.cc flame_page.cc job_data.cc
  profile_data.cc report_page.cc wait_data.cc)
