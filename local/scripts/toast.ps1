# Shows, removes or checks for a toast.
$null = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$null = [Windows.Data.Xml.Dom.XmlDocument, Windows.Data.Xml.Dom, ContentType = WindowsRuntime]
$manager = [Windows.UI.Notifications.ToastNotificationManager]
if ($data.action -eq 'remove') {
    $manager::History.Remove($data.tag, $data.app, $data.app)
    exit 0
}

# A program that is not packaged gets its name on toasts from this key.
[Microsoft.Win32.Registry]::SetValue("HKEY_CURRENT_USER\Software\Classes\AppUserModelId\$($data.app)", 'DisplayName', $data.app)
$notifier = $manager::CreateToastNotifier($data.app)
[string] $setting = $notifier.Setting
if ($setting -like 'Disabled*') {
    throw "toasts are off ($setting); turn them on in Settings, System, Notifications"
}
if ($data.action -eq 'check') { exit 0 }

$document = New-Object Windows.Data.Xml.Dom.XmlDocument
$document.LoadXml($data.xml)
$toast = New-Object Windows.UI.Notifications.ToastNotification $document
if (-not $data.tag) {
    $notifier.Show($toast)
    Send-Line 'shown'
    exit 0
}
$toast.Tag = $data.tag
$toast.Group = $data.app
$notifier.Show($toast)
Send-Line 'shown'

# This PowerShell cannot subscribe to Windows Runtime events with a script block, so the handlers are compiled.
Add-Type -TypeDefinition @'
public static class PeonToast {
    public static readonly System.Threading.ManualResetEvent Ended = new System.Threading.ManualResetEvent(false);
    public static object Detail;
    public static void Activated(object sender, object detail) { Detail = detail; Ended.Set(); }
    public static void Dismissed(object sender, object detail) { Ended.Set(); }
}
'@
foreach ($name in 'Activated', 'Dismissed') {
    $hook = $toast.GetType().GetEvent($name)
    $handler = [Delegate]::CreateDelegate($hook.EventHandlerType, [PeonToast].GetMethod($name))
    $null = $hook.GetAddMethod().Invoke($toast, @($handler))
}
[int] $patience = 60000
if ($data.xml.Contains('<actions>')) { $patience = 86400000 }
$null = [PeonToast]::Ended.WaitOne($patience)
if ($null -ne [PeonToast]::Detail) {
    [string] $chosen = ([Windows.UI.Notifications.ToastActivatedEventArgs] [PeonToast]::Detail).Arguments
    if ($chosen -like 'button ?') { Send-Line $chosen } else { Send-Line 'clicked' }
} elseif ($patience -gt 60000) {
    $manager::History.Remove($data.tag, $data.app, $data.app) # nothing would hear its buttons any more
}
