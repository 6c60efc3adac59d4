// The process that `flip run` became, which speaks for the whole run.
#pragma once

namespace flip::runtime {

// Call once at start-up.
void LookForFirstProcess();

// Whether a bad setting may stop the program before main: only while the job has cost nothing.
bool MayStopProgram();

// For when recording starts, or has failed to and said so. `before_main` allows changing the environment.
void NoteFirstProfiledProgram(bool before_main);

// In a process that is about to exit, or to exec without FLIP. Both say why if that leaves the run
// without a profile, and are safe in a signal handler.
void ExplainMissingProfile();
void ExplainDroppedPreload();

}  // namespace flip::runtime
