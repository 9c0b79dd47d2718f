# Adds rustup's folder to the PATH, which R may not have inherited. On Windows, R's HOME is the
# Documents folder, and rustup installs under the user's profile.
PATH="${PATH}:${HOME}/.cargo/bin"
if [ -n "${USERPROFILE:-}" ] && command -v cygpath > /dev/null; then
  PATH="${PATH}:$(cygpath -u "${USERPROFILE}")/.cargo/bin"
fi
export PATH
