/*
 * The variables that keep a process inside the simulation. A program may clear its environment, or give a child
 * another, as "env -i" does. Without them the child would load no library, and see the machine's own adapters.
 */
#include "bridge.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"
#define DEFAULT_NODE "IBFAB_DEFAULT_NODE"
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { FOLDER, LIBRARIES, NODE };
static const char *const kept_names[] = {
	[FOLDER] = "IBFAB_DIR", [LIBRARIES] = "IBFAB_PRELOAD", [NODE] = DEFAULT_NODE,
	"IBFAB_CLOCK", "IBFAB_LINE_BUFFERED",
	"OSM_CACHE_DIR", "OSM_TMP_DIR", /* Without them, OpenSM would overwrite the files of the machine's own subnet. */
};

/* Those variables as this process was started with them, each as NAME=VALUE or NULL. */
static char *kept[COUNT(kept_names)];

/* An entry of DEFAULT_NODE for the node that the process started on, whichever variable chose that. */
static char *starting_node;

static bool has_name(const char *entry, const char *name)
{
	size_t length = strlen(name);
	return strncmp(entry, name, length) == 0 && entry[length] == '=';
}

static const char *value_of(const char *entry)
{
	return entry ? strchr(entry, '=') + 1 : "";
}

/* find returns the last entry of a name, which is the one that the dynamic loader heeds, or NULL. */
static char *find(char *const *entries, const char *name)
{
	char *found = NULL;
	for (; entries && *entries; entries++)
		if (has_name(*entries, name))
			found = *entries;
	return found;
}

/*
 * chosen_node returns the selector of the node that the environment chooses, or "". environment_linux.go has the same
 * order. It asks getenv because bash replaces that function with one that sees the shell's present variables.
 */
static const char *chosen_node(void)
{
	static const char *const names[] = {"IBFAB_NODE", "SIM_HOST", DEFAULT_NODE};
	for (size_t i = 0; i < COUNT(names); i++) {
		const char *selector = getenv(names[i]);
		if (selector && selector[0])
			return selector;
	}
	return "";
}

/* The functions below call this too, since another library's constructor may use them before this one has run. */
__attribute__((constructor(101))) static void remember_environment(void)
{
	static bool remembered;
	if (remembered)
		return;
	remembered = true;
	for (size_t i = 0; i < COUNT(kept); i++) {
		const char *entry = find(environ, kept_names[i]);
		kept[i] = entry ? strdup(entry) : NULL;
	}
	if (chosen_node()[0] && asprintf(&starting_node, DEFAULT_NODE "=%s", chosen_node()) < 0)
		starting_node = NULL;
}

const char *ibfab_folder(void)
{
	remember_environment();
	return value_of(kept[FOLDER]);
}

IBFAB_EXPORT const char *ibfab_node(void)
{
	remember_environment();
	const char *selector = chosen_node();
	return !selector[0] && !getenv(kept_names[FOLDER]) ? value_of(starting_node) : selector;
}

size_t ibfab_environment_slots(char *const *wanted)
{
	remember_environment();
	size_t entries = COUNT(kept) + 2; /* With LD_PRELOAD and the final NULL. */
	for (char *const *entry = wanted; entry && *entry; entry++)
		entries++;
	size_t text = sizeof PRELOAD "=:" + strlen(value_of(find(wanted, PRELOAD))) + strlen(value_of(kept[LIBRARIES]));
	return entries + text / sizeof(char *) + 1;
}

char **ibfab_complete_environment(char *const *wanted, char **slots)
{
	bool cleared = !find(wanted, kept_names[FOLDER]);
	char **end = slots;
	for (char *const *entry = wanted; entry && *entry; entry++)
		if (!has_name(*entry, PRELOAD))
			*end++ = *entry;
	for (size_t i = 0; i < COUNT(kept); i++) {
		char *entry = i == NODE && cleared ? starting_node : kept[i];
		if (entry && !find(wanted, kept_names[i]))
			*end++ = entry;
	}

	/* The text of LD_PRELOAD lies behind the list. The program's own libraries go first, as sanitizers demand. */
	const char *theirs = value_of(find(wanted, PRELOAD)), *ours = value_of(kept[LIBRARIES]);
	end[0] = (char *)&end[2];
	end[1] = NULL;
	char *text = stpcpy(stpcpy(end[0], PRELOAD "="), theirs);
	if (!strstr(theirs, ours))
		strcpy(stpcpy(text, theirs[0] ? ":" : ""), ours);
	return slots;
}

bool ibfab_restore_environment(void)
{
	for (char **entry = IBFAB_COMPLETE(environ); *entry; entry++) {
		for (size_t i = 0; i <= COUNT(kept); i++) {
			const char *name = i < COUNT(kept) ? kept_names[i] : PRELOAD, *present = find(environ, name);
			bool changed = has_name(*entry, name) && (!present || strcmp(present, *entry) != 0);
			if (changed && setenv(name, value_of(*entry), true) < 0)
				return false;
		}
	}
	return true;
}
