package builtin

const localeDir = "/usr/share/locale"
