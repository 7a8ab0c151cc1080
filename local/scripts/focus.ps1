# Raises the window with the session's title, or else its kind of terminal.
$windows = @(Get-Process | Where-Object { $_.MainWindowTitle })
$found = @($windows | Where-Object { $data.title -and $_.MainWindowTitle.Contains($data.title) })
$found += @($windows | Where-Object { $_.ProcessName -eq $data.program })
if (-not $found) { throw 'no window on this desktop belongs to that session' }
if (-not (New-Object -ComObject WScript.Shell).AppActivate($found[0].Id)) { throw 'the system kept another window in front' }
