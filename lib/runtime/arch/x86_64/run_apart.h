// What run_apart.S is told about the processor.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum): the assembler reads these too.
#define FLIP_HAS_XSAVE 1
#define FLIP_HAS_XSAVEC 2
#define FLIP_HAS_AVX 4
// NOLINTEND(modernize-macro-to-enum)
