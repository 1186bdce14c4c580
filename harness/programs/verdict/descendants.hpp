// The processes that descend from one process, as /proc shows them.
#pragma once

#include "harness/programs/process_marks.hpp"

namespace samebits {

/// One that has ended counts until its parent has waited for it.
ProcessNames descendants_of(pid_t ancestor);

/// The ancestor must be a subreaper, or a process that is forked meanwhile escapes.
void kill_descendants_of(pid_t ancestor);

}  // namespace samebits
