// Linking this gives a program an sm_90 device that does nothing, so what remains is cutec's share.
#include "idle_driver.h"

extern "C" const cutec::Driver* cutec_linked_driver() {
  static const cutec::Driver driver = idle::makeDriver();
  return &driver;
}
