// cw::generator and cw::coroutine alone, for a program that needs no loop. It compiles faster than
// <coweave.hpp>, which has them too.
#ifndef COWEAVE_GENERATOR_HPP
#define COWEAVE_GENERATOR_HPP

#include "cpp/generator.hpp"

#endif
