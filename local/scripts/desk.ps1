# Prints what a relay inside WSL cannot see for itself.
Add-Type -TypeDefinition @'
using System;
using System.Runtime.InteropServices;
public static class PeonDesk {
    [DllImport("user32.dll")]
    static extern bool GetLastInputInfo([In, Out] int[] sizeAndTime);
    [DllImport("ntdll.dll")]
    static extern int NtQueryWnfStateData(ref ulong name, IntPtr type, IntPtr scope, out int stamp, out int value, ref int size);

    public static int IdleMilliseconds() {
        int[] input = { 8, 0 };
        if (!GetLastInputInfo(input)) { throw new InvalidOperationException("Windows does not tell idle time"); }
        return Math.Max(0, unchecked(Environment.TickCount - input[1]));
    }
    public static bool DoNotDisturb() {
        ulong quietHours = 0x0D83063EA3BF1C75;
        int stamp, profile, size = 4;
        return NtQueryWnfStateData(ref quietHours, IntPtr.Zero, IntPtr.Zero, out stamp, out profile, ref size) == 0 && profile != 0;
    }
}
'@
[string] $store = 'HKCU:\Software\Microsoft\Windows\CurrentVersion\CapabilityAccessManager\ConsentStore\microphone'
$recording = Get-ChildItem $store -Recurse -ErrorAction SilentlyContinue |
    Where-Object { $_.GetValue('LastUsedTimeStart') -gt 0 -and $_.GetValue('LastUsedTimeStop') -eq 0 }
[int] $session = (Get-Process -Id $PID).SessionId
Send-Line (ConvertTo-Json -Compress @{
    idleMilliseconds = [PeonDesk]::IdleMilliseconds()
    doNotDisturb     = [PeonDesk]::DoNotDisturb()
    microphone       = [bool] $recording
    locked           = [bool] (Get-Process LogonUI -ErrorAction SilentlyContinue | Where-Object { $_.SessionId -eq $session })
})
