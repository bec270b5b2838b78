/* The subcommands, one file each. `arguments[0]` is the subcommand's name. */
#ifndef TN_TOOLS_CLI_COMMANDS_H
#define TN_TOOLS_CLI_COMMANDS_H

int tn_command_run(int count, char **arguments);
int tn_command_compare(int count, char **arguments);
int tn_command_report(int count, char **arguments);
int tn_command_stats(int count, char **arguments);
int tn_command_top(int count, char **arguments);
int tn_command_why(int count, char **arguments);
int tn_command_replay(int count, char **arguments);
int tn_command_plan(int count, char **arguments);
int tn_command_devices(int count, char **arguments);
int tn_command_serve(int count, char **arguments);
int tn_command_beside(int count, char **arguments);

#endif
