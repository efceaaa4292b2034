// The text of flame.js, which the build turns into a C file.
#pragma once

extern const unsigned char flame_script[];
