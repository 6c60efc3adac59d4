target_sources(flip_report PRIVATE diff_json.cc diff_page.cc diff_text.cc)
