# Each of these gives a connection that lasts until the test ends, or skips the test.
databases <- list(
  SQLite = function(frame) {
    skip_if_not_installed("RSQLite")
    withr::local_db_connection(DBI::dbConnect(RSQLite::SQLite()), .local_envir = frame)
  },
  DuckDB = function(frame) {
    skip_if_not_installed("duckdb")
    withr::local_db_connection(DBI::dbConnect(duckdb::duckdb()), .local_envir = frame)
  },
  # A server of its own, on a socket in a temporary folder. It will not run as root.
  PostgreSQL = function(frame) {
    skip_if_not_installed("RPostgreSQL")
    programs <- utils::tail(Sys.glob("/usr/lib/postgresql/*/bin/initdb"), 1)
    skip_if(length(programs) == 0, "There is no PostgreSQL server")
    folder <- withr::local_tempdir(tmpdir = "/tmp", .local_envir = frame)
    is_root <- Sys.info()[["effective_user"]] == "root"
    if (is_root) callr::run("chown", c("postgres", folder))
    run <- function(program, ...) {
      command <- c(if (is_root) c("runuser", "-u", "postgres", "--"), file.path(dirname(programs), program), ...)
      unsanitized <- c("current", LD_PRELOAD = "") # the server hangs under AddressSanitizer
      callr::run(command[[1]], command[-1], wd = folder, env = unsanitized, stdout = NULL, stderr = NULL)
    }
    run("initdb", "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
    options <- paste("-c listen_addresses= -c jit=off -c timezone=UTC -k", folder)
    run("pg_ctl", "-D", "data", "-o", options, "-l", "log", "-w", "start")
    withr::defer(run("pg_ctl", "-D", "data", "-m", "immediate", "stop"), frame)
    con <- DBI::dbConnect(RPostgreSQL::PostgreSQL(), host = folder, port = 5432, user = "tester", dbname = "postgres")
    withr::local_db_connection(con, .local_envir = frame)
  }
)
