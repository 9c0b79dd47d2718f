# Fails if the log of R CMD check has a warning about the package. The lack of checkbashisms is one
# about the machine, and conda-forge does not have it.
found <- tools::check_packages_in_dir_details(logs = commandArgs(trailingOnly = TRUE))
is_machine <- startsWith(found$Output, "A complete check needs the 'checkbashisms' script.")
faults <- found[found$Status %in% c("WARNING", "ERROR", "FAILURE") & !is_machine, ]
print(faults)
quit(status = nrow(faults) > 0)
