target_sources(flip_report PRIVATE counter_data.cc document.cc finding_data.cc flame_page.cc
  job_data.cc profile_data.cc report_page.cc wait_data.cc)
