/* The subcommands of pmon, one to a file. */
#pragma once

int compare_command(int argc, char **argv);
int predict_command(int argc, char **argv);
int doctor_command(int argc, char **argv);
int explain_command(int argc, char **argv);
int instrument_command(int argc, char **argv);
int job_command(int argc, char **argv);
int jobs_command(int argc, char **argv);
int keygen_command(int argc, char **argv);
int lab_command(int argc, char **argv);
int lab_fault_command(int argc, char **argv);
int run_command(int argc, char **argv);
int gather_command(int argc, char **argv);
int spool_command(int argc, char **argv);
int tally_command(int argc, char **argv);
int stack_command(int argc, char **argv);
int watch_command(int argc, char **argv);
int export_command(int argc, char **argv);
int import_command(int argc, char **argv);
