package builtin

const localeDir = "/usr/lib/locale"
