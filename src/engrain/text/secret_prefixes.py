"""The shapes that vendors give their credentials so that scanners can tell them, by the kind of secret."""

PREFIXED = {
    "api key": (
        r"sk-[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
        r"(?:[sr]k_(?:live|test|prod)|whsec)_[A-Za-z0-9]{16,}",  # Stripe
        r"(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16}\b",  # AWS
        r"(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/]{28,}=*",  # AWS Bedrock
        r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}",  # Google
        r"SG\.[\w=-]{16,}\.[\w=-]{16,}",  # SendGrid
        r"SK[0-9a-fA-F]{32}\b",  # Twilio
        r"LTAI[A-Za-z0-9]{20}\b",  # Alibaba
        r"API-[A-Z0-9]{26}\b",  # Octopus
        r"v1\.0-[0-9a-f]{24}-[0-9a-f]{100,}",  # Cloudflare
        r"[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk",  # MaxMind
        r"FLWSECK(?:_TEST)?-[\w-]{12,}",  # Flutterwave
        r"(?:gsk_|xai-|pplx-|r8_|sk_|lin_api_|ntn_|secret_|sbp_|AKCp|EZ[AT]K|p8e-|ico-|pnu_|rdme_)[A-Za-z0-9]{30,}",
        r"(?:nvapi-|tvly-|pcsk_|lsv2_|sb_secret_|PMAK-|xkeysib-|sq0csp-|sq0atp-|pa-|HRKU-|s-s4t2)[\w-]{32,}",
    ),
    "token": (
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",  # GitHub
        r"(?:gl(?:pat|rt|dt|ptt|cbt|ffct|ft|imt|agent|oas|soat)-|GR1348941)[\w-]{20,}(?:\.\w{2}\.\w+|\.\w{9}\b)?",
        r"(?:xoxe\.)?(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{16,}",  # Slack
        r"(?:hf_|api_org_|npm_|dapi|shp(?:at|ca|pa|ss)_|do[opr]_v1_)[A-Za-z0-9]{30,}",
        r"(?:CLOJARS_|rubygems_|pul-|dp\.[a-z]{2}\.)[A-Za-z0-9]{30,}",
        r"(?:pypi-|dckr_pat_|hv[sb]\.|ya29\.|glsa_|tskey-|figd_|ATATT|fo1_|fio-u-|tk-us-|sgp_|sha256~)[\w=-]{24,}",
        r"(?:duffel|shippo)_(?:live|test)_[\w=-]{32,}|sm_[aps]at_[A-Za-z0-9]{16,}",
        r"pscale_(?:tkn|oauth|pw)_[\w=.-]{31,}[\w=-]",  # PlanetScale
        r"(?:ops_eyJ|glc_|sntry[su]_|fm[12][ar]?_|eyJrIjoi|cmVmd|ZXlK)[\w+/]{30,}=*",  # Base64 inside
        r"EAA[ACM][\w-]{56,}",  # Facebook, Square
        r"\d{15,16}\|[\w-]{27,}",  # Facebook's apps
        r"_gitlab_session=[0-9a-z]{32}",
        r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}",  # Airtable
        r"(?:[ps]at\.[\w-]{22}|dt0[cs]\d\d)\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{20,}",  # Harness, Dynatrace
        r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}",  # Terraform
        r"eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+(?:\.[\w-]++\.[\w-]++)?",  # JSON Web Tokens
        r"\d{8,10}:AA[\w-]{30,}",  # Telegram
        r"hooks\.slack\.com/(?:services|workflows|triggers)/[\w+/]{24,}",
        r"discord(?:app)?\.com/api/webhooks/\d++/[\w-]{30,}",
        r"webhook\.office\.com/webhookb2/[\w@/-]{60,}",  # Teams
    ),
    "secret": (
        r"[\w~.]{3}\dQ~[\w~.-]{30,33}[\w~-]",  # Microsoft Entra
        r"A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}",  # 1Password
        r"django-insecure-[^\s'\"]{20,}",
    ),
    "private key": (r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",),
}
