#include "report/json/devices.h"

#include "report/device_rows.h"
#include "report/json/cells.h"

namespace flip::report {

void WriteDevicesJson(const analysis::Profile& profile, const View& view, JsonWriter& json) {
  const analysis::DeviceUse& use = profile.device_use;
  const std::vector<analysis::WorkGroup> waits = analysis::WaitsByCaller(profile);
  const auto write_group = [&](const analysis::WorkGroup& group) {
    json.Value(JsonFields(WorkGroupFields(profile, group)));
  };
  AddFields(LoadFields(analysis::LoadOf(use.devices)), json.BeginObject());
  json.Add({{"waiting_s", JsonSeconds(analysis::SumOf(waits).waiting_ns)},
            {"dropped_records", use.dropped_records}});
  json.Line(1).Key("devices").Lines(use.devices, [&](const analysis::Device& device) {
    AddFields(DeviceFields(device), json.BeginObject());
    json.Key("users").List(device.users,
                           [&](const auto& user) { json.Value(JsonFields(DeviceUserFields(user))); });
    json.End();
  });
  json.Line(1).Key("kernels").Lines(WorkRows(profile, view, analysis::Kernels(profile)),
                                    [&](const auto& kernel) {
                                      AddFields(WorkGroupFields(profile, kernel), json.BeginObject());
                                      json.Key("callers").List(kernel.by_caller, write_group).End();
                                    });
  json.Line(1).Key("copies").Lines(WorkRows(profile, view, analysis::CopiesByCaller(profile)), write_group);
  json.Line(1).Key("waits").Lines(WorkRows(profile, view, waits), write_group);
  json.Line(1).Key("while_idle").Lines(IdleRows(profile, view), [&](const analysis::DeviceIdle& idle) {
    json.Value(JsonFields(IdleFields(profile, idle)));
  });
  if (view.gpu) {
    json.Line(1).Key("paths").Lines(WorkPathRows(profile, view), [&](const analysis::DeviceWork* work) {
      json.Value(JsonFields(WorkPathFields(profile, *work)));
    });
  }
  json.End();
}

}  // namespace flip::report
