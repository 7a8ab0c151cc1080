# Prints speech as a WAV file in base64.
Add-Type -AssemblyName System.Speech
$speaker = New-Object System.Speech.Synthesis.SpeechSynthesizer
if ($data.voice) { $speaker.SelectVoice($data.voice) }
$speaker.Rate = $data.rate
$wav = New-Object IO.MemoryStream
$speaker.SetOutputToWaveStream($wav)
$speaker.Speak([string] $data.text)
$speaker.SetOutputToNull()
Send-Line ([Convert]::ToBase64String($wav.ToArray()))
