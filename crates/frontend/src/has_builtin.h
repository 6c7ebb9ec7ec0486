// For each name in built_ins.txt that clang knows, a macro expands to a comma and a one.
#undef __has_builtin
#define __has_builtin(name) __CLINKER_SECOND(__CLINKER_HAS_##name, 0, 0)
#define __CLINKER_SECOND(...) __CLINKER_SECOND_OF(__VA_ARGS__)
#define __CLINKER_SECOND_OF(first, second, ...) second
