# Fails on a script that does not parse or uses syntax newer than PowerShell 5.1, and compiles its C# as version 5.
[string[]] $newer = 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket', 'QuestionMark', 'AndAnd', 'OrOr'
foreach ($path in $data) {
    $tokens = $null
    $problems = $null
    $null = [Management.Automation.Language.Parser]::ParseFile((Resolve-Path $path), [ref] $tokens, [ref] $problems)
    if ($problems) { throw "${path}: $($problems[0])" }
    foreach ($token in $tokens) {
        if ($newer -contains $token.Kind) { throw "${path}: $($token.Text) is too new" }
        if ($token.Kind -eq 'HereStringLiteral' -and $token.Value -notmatch 'Windows.Forms') {
            Add-Type -TypeDefinition $token.Value -CompilerOptions '-langversion:5'
        }
    }
    Send-Line $path
}
