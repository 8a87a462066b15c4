# The public data sets that bdx knows. docs/datasets.md describes the keys.

cwru:
  title: Case Western Reserve University, drive end
  citation: Case Western Reserve University Bearing Data Center, https://engineering.case.edu/bearingdatacenter
  terms: No licence is stated; cite the source.
  url: https://engineering.case.edu/sites/default/files
  channel: "*_DE_time"
  rate: 12000
  resample: 12000
  orders: {inner: 5.4152, outer: 3.5848, ball: 4.7135, cage: 0.3983}
  conditions: {0: {rpm: 1797}, 1: {rpm: 1772}, 2: {rpm: 1750}, 3: {rpm: 1730}}  # load in hp, nominal speed
  classes:
    normal: {bearing: normal, rate: 48000}  # read as 12 kHz, the rate alone would give this class away
    IR007: {bearing: IR007, fault: inner, severity: 0.007 in}
    IR014: {bearing: IR014, fault: inner, severity: 0.014 in}
    IR021: {bearing: IR021, fault: inner, severity: 0.021 in}
    B007: {bearing: B007, fault: ball, severity: 0.007 in}
    B014: {bearing: B014, fault: ball, severity: 0.014 in}
    B021: {bearing: B021, fault: ball, severity: 0.021 in}
    OR007: {bearing: OR007, fault: outer, severity: 0.007 in}
    OR014: {bearing: OR014, fault: outer, severity: 0.014 in}
    OR021: {bearing: OR021, fault: outer, severity: 0.021 in}
  files:
    - {file: 97.mat, label: normal, condition: 0, sha256: 16bf48babcf1c7ac224bc1a81cd9eafdb27e42d5cf559761907e067e8eeadf3c}
    - {file: 98.mat, label: normal, condition: 1, sha256: 37e6612c05e65c415dcfa2ab27a3fda648a5863160fa898b884a14743044e045}
    - {file: 99.mat, label: normal, condition: 2, sha256: 4b97e6b5361f45efb6951dc3b1aebcdb3b89cb69d0f96d6f5c297dd9f45eee75}
    - {file: 100.mat, label: normal, condition: 3, sha256: 88a5990cb541320e91505a1d72139e1993500ffe6e292a451011667f4138ca78}
    - {file: 105.mat, label: IR007, condition: 0, sha256: f80b0ea04fd06b372a0eaec7c056543ea37e4bb4727a5b173d2a5bacd2aa9cab}
    - {file: 106.mat, label: IR007, condition: 1, sha256: e5cec7cdd138e6cd1deb9ed8634e5aaa9bc1bd7094ddc075bff606580eb6e883}
    - {file: 107.mat, label: IR007, condition: 2, sha256: 111ba8996a115684661a13c913bd74d8029a59294492f88aec7b03e175fdd388}
    - {file: 108.mat, label: IR007, condition: 3, sha256: d415f0e65128bfa0b118c2051c988fb0dc6ce3e4c8aa45fdc5ad1d0967462e7d}
    - {file: 169.mat, label: IR014, condition: 0, sha256: f5448673725c4ea2735fe7d3fe4b16ad82b217eac6b62c4bf351c4549b0a5229}
    - {file: 170.mat, label: IR014, condition: 1, sha256: bcb73a5208b67265468232a2e342f53719850901671d0ee28494f3af97621f46}
    - {file: 171.mat, label: IR014, condition: 2, sha256: 63d0fdc1a68e64610ddfaf56a9c224d6137ab7b5c0d318eea1d542b9e5ffc029}
    - {file: 172.mat, label: IR014, condition: 3, sha256: f75170ceef70d5da475671de0d2e52a0acd9b3883ad422b6deaf2907d888ba24}
    - {file: 209.mat, label: IR021, condition: 0, sha256: 9f723d6d9d2eba714c6dc50f99321dffa73d8b1e4d3605675b2c2251511eff80}
    - {file: 210.mat, label: IR021, condition: 1, sha256: 596692397e77e129a00f7b7a61c4c3ffd6c7a59979b89039e7f70a7431cce1c7}
    - {file: 211.mat, label: IR021, condition: 2, sha256: 8296a02ee489c2d16cbd9fc278ca2e29b22475cec70ebe840558c78b6b743dc1}
    - {file: 212.mat, label: IR021, condition: 3, sha256: bfe13761f545a26b217db897a12d27e16fec74306aa86ade8dbdc8ebe587c253}
    - {file: 118.mat, label: B007, condition: 0, sha256: b00628f8dd8d1d930af77fa465d1e5cdb385fe259489053f91f3680bda7f640e}
    - {file: 119.mat, label: B007, condition: 1, sha256: bc72d9df7668219e004a0f711232b23ec0aed393eb9bd8f9f5483426f6b51330}
    - {file: 120.mat, label: B007, condition: 2, sha256: e0b7a584c49af52335ff0904a97d4afcf02d045625c582de63a7c85ce10b489c}
    - {file: 121.mat, label: B007, condition: 3, sha256: 52f686e984ba8e9b04a047a57416271cdb322cee57ee105dce58926a24b966cb}
    - {file: 185.mat, label: B014, condition: 0, sha256: 5bea2c60f177215ba3ec4ae287faf745d7e14aed1a12efe9e37b27c27044bafc}
    - {file: 186.mat, label: B014, condition: 1, sha256: 1b3b6f3ad38e891feaa8026fe957b34f62f9082785089cc74f6878acdfe88ec5}
    - {file: 187.mat, label: B014, condition: 2, sha256: 0f1338cce89beb5c8d8e5e154579bc576354e7c7d1617ebd1759662c6f3100b2}
    - {file: 188.mat, label: B014, condition: 3, sha256: 1981614324d653c2522bea68fd4fd87e337495b117d12596db67abd1e10e7443}
    - {file: 222.mat, label: B021, condition: 0, sha256: fcc0ee740fa123b1f4683f555458891719efb2857afd9fdee63e8fde0ed14469}
    - {file: 223.mat, label: B021, condition: 1, sha256: 7287410fd2217e3b332c5ab4732a68963be046d7d17bd40efa41cabe6a0514e5}
    - {file: 224.mat, label: B021, condition: 2, sha256: 8a16894c2ff4d6bcdb9f4c345c0d5f13737b3bd6d15015d6b566c86e7a3ee7b7}
    - {file: 225.mat, label: B021, condition: 3, sha256: ece92fa141af03473fdfca80d00d9112472a20340224514e79979c6ddc97a6cf}
    - {file: 130.mat, label: OR007, condition: 0, sha256: 35a095307d0971477049b343a1b5981dde465a58fb7f233ad89b035068c1717d}
    - {file: 131.mat, label: OR007, condition: 1, sha256: 7883f7b83beadc54b2f301767f9145ce07055707182fb0278fdf0a6bb53ce3cb}
    - {file: 132.mat, label: OR007, condition: 2, sha256: 17a69ed5d2270b42532e678e35bbe2fa04a2cc413cf2bf9e88c7692de8662d18}
    - {file: 133.mat, label: OR007, condition: 3, sha256: 53f076cb0d905cf46bffaee7736abce8224ffed777deed03c0c863d762a90c71}
    - {file: 197.mat, label: OR014, condition: 0, sha256: fa571b47cd942f9514a920b403fb7c053cd442bb2963a360a96d0f61432f03e9}
    - {file: 198.mat, label: OR014, condition: 1, sha256: dbd58e4585ca8f8332c708b15936987ec0990ca701359fd2483dae2719df5b49}
    - {file: 199.mat, label: OR014, condition: 2, sha256: ca4e6407fdb68845a6973da6028477911a62d018580063749fe956441be95cf2}
    - {file: 200.mat, label: OR014, condition: 3, sha256: 2526483d2701220a700df8e6c9db0c527641b0887225907f4096610dd7120f4b}
    - {file: 234.mat, label: OR021, condition: 0, sha256: ebcbdb96612e8085bbdbf81f0e5e8e8a8d1a693d1ec559c4894f7792771aa9b2}
    - {file: 235.mat, label: OR021, condition: 1, sha256: 667e4bf1f213f92d10dca71d494ad002d8fd22bfd8004b31a4c71ccf0d764b66}
    - {file: 236.mat, label: OR021, condition: 2, sha256: c411d6d9826cba8073430555dc833e05fcbe4c38535f3eb7f03c525ea6797589}
    - {file: 237.mat, label: OR021, condition: 3, sha256: 233d1edb2daa963658369119e389e30f02aca551dd7bb028ab33e7ba63edfd20}

uestc:
  title: University of Electronic Science and Technology of China
  citation: UESTC Bearing Dataset, doi 10.1109/JSEN.2025.3635217
  terms: Open for research; cite the paper.
  url: https://raw.githubusercontent.com/ChangLiu2024/UESTC-Bearing-Dataset/782c6ddddcd63e0ef97019dbfeec9887e36bca1e/Data
  channel: Data
  rate: 20000
  conditions: {800: {rpm: 800}, 1000: {rpm: 1000}, 1200: {rpm: 1200}, 1400: {rpm: 1400}}
  classes: [normal, inner, outer, ball]
  files:
    - {file: N_800/N_800_1.mat, label: normal, condition: 800, sha256: 26f14f33a0d1af4dccbb10e6e3f2c47269d50668b48e23c487dcf7d7783ce5c9}
    - {file: N_800/N_800_2.mat, label: normal, condition: 800, sha256: a25584ce792c5d9395dc9d63df43d56a788be69433419b46f67d6717a8df10c7}
    - {file: N_800/N_800_3.mat, label: normal, condition: 800, sha256: 445dc08c98c363339965c44927bf565037b2b5384917aad761a26c23e5525fd2}
    - {file: N_800/N_800_4.mat, label: normal, condition: 800, sha256: 837e152cc5795d949eb0b7bf840ba56fab0b03ea7ee5e1a67fe1c887b908752a}
    - {file: N_800/N_800_5.mat, label: normal, condition: 800, sha256: 71bf3ae04ce05ccceafe6c04384c1d49951fd5dcf110fa670531c274608d40e3}
    - {file: N_1000/N_1000_1.mat, label: normal, condition: 1000, sha256: e791529b67582a29e421d37ba576c607efd398841a2dbe088f21adcb53b6c437}
    - {file: N_1000/N_1000_2.mat, label: normal, condition: 1000, sha256: fec64ee40960041f5271238623b1b5ce338c3ce3b00648225ab634dac7bb8f8f}
    - {file: N_1000/N_1000_3.mat, label: normal, condition: 1000, sha256: ed1cc13fa1d8f761bc12fbd19123987faec61282eb2dae533dbf27b6f20a5890}
    - {file: N_1000/N_1000_4.mat, label: normal, condition: 1000, sha256: 54b4e7fc7925581d1a648bb13fbe1d806aa38cb2659f935be22bcbb08745d8ef}
    - {file: N_1000/N_1000_5.mat, label: normal, condition: 1000, sha256: 76b7b44fd50c9acb0f105aa227d33a6b22b38bbe15d4d8b859b2e00f37e38c39}
    - {file: N_1200/N_1200_1.mat, label: normal, condition: 1200, sha256: 5a3cfc32c62b105d2c95608471d2e4c9ffd758dcbc140c3d7127ef7773a76c95}
    - {file: N_1200/N_1200_2.mat, label: normal, condition: 1200, sha256: fc710afee6fd2b130f3bdf046cec12af682eb3187308acbaca2652589c17264b}
    - {file: N_1200/N_1200_3.mat, label: normal, condition: 1200, sha256: 243cacc08087d4e5976cf544afce8f41ff774941e66cc2d07637b3e577f6df1b}
    - {file: N_1200/N_1200_4.mat, label: normal, condition: 1200, sha256: 86ae849c45f53cce686ad2134c31377935bccf1fd9b26b2775ed73b32ec886d7}
    - {file: N_1200/N_1200_5.mat, label: normal, condition: 1200, sha256: f6d2fd685a63ab219500bdeb3ecc4a79d6ee02c883eeb5ae5038d6a35d20f848}
    - {file: N_1400/N_1400_1.mat, label: normal, condition: 1400, sha256: 93de079c543b744440ca27f77398b8c8d6791b7e104fcd08c3950d67788bd09e}
    - {file: N_1400/N_1400_2.mat, label: normal, condition: 1400, sha256: 55b5e9fb8d006d159c8a42a6d6dab8276556b882b98cbab36cc90d7d5855da8e}
    - {file: N_1400/N_1400_3.mat, label: normal, condition: 1400, sha256: 49286eea929bf3a83d6975a42f6113bf2b5b87571deb50cd920565995113784f}
    - {file: N_1400/N_1400_4.mat, label: normal, condition: 1400, sha256: fd2605a45c530ca1a64e55a7546d6e0bf8024b5481fc155f052d0da8989f7d8c}
    - {file: N_1400/N_1400_5.mat, label: normal, condition: 1400, sha256: ce90c5043cf7bef3d6d374b6abac4743e4f5b9a90aad68af3d7e706b5692eb20}
    - {file: I_800/I_800_1.mat, label: inner, condition: 800, sha256: 2401c0e6546e1286ba918a8df4ea1e9fb30e15b3ca2f068f287e5d4023a80dd5}
    - {file: I_800/I_800_2.mat, label: inner, condition: 800, sha256: 454805c82430db26fbd1b2225d19d53a464cb9b205eecaf6e2deec00bdcf2b1a}
    - {file: I_800/I_800_3.mat, label: inner, condition: 800, sha256: fcc7bdd4a97850f24f99827a58edbf813b204b1f612dff1f9e6881133947bd10}
    - {file: I_800/I_800_4.mat, label: inner, condition: 800, sha256: 19332cc34c475734acbb01b9a3f7d06f157310669db95b0e81d966cdda0a37c6}
    - {file: I_800/I_800_5.mat, label: inner, condition: 800, sha256: 4b248a30cfb4f7e89d7748acc6d676a0458023cd9b909a8bd00ad97c934697f1}
    - {file: I_1000/I_1000_1.mat, label: inner, condition: 1000, sha256: ec053b2de01834367fe43c83d1be9b3a1d6c846fd50941e1131aa3676d63e043}
    - {file: I_1000/I_1000_2.mat, label: inner, condition: 1000, sha256: f4565158f81597824ab665fa44494a416e8f4af3e15147ad58af9c70ea5bb065}
    - {file: I_1000/I_1000_3.mat, label: inner, condition: 1000, sha256: 83f25632541ac070fe348895db694be5ad6d5e3b6b1658e51cfac2f1af617c9f}
    - {file: I_1000/I_1000_4.mat, label: inner, condition: 1000, sha256: 6d084643711262f2eeb1c7f303dfb2b496acad7665801d91bcf5fe08e1fe943c}
    - {file: I_1000/I_1000_5.mat, label: inner, condition: 1000, sha256: 6a39c5b06dd83bf091adeb0652616381c66e0354bd01b0750b1b529c74d22276}
    - {file: I_1200/I_1200_1.mat, label: inner, condition: 1200, sha256: cafc531a6a944adaed8c097ebf7369ca103109713f27b34368b275e30edbaf19}
    - {file: I_1200/I_1200_2.mat, label: inner, condition: 1200, sha256: f057e5ca1e76f36dae3b5999ae2fa2393576acc7f5bc01fa8d4934762c3db040}
    - {file: I_1200/I_1200_3.mat, label: inner, condition: 1200, sha256: 7e3dae9ae636d28f078a172902be9cf24eba87c8fdccfc9b3e8fb0c982da284c}
    - {file: I_1200/I_1200_4.mat, label: inner, condition: 1200, sha256: 10db32af29bfea3c78652b90171ee80f38c34faf06dcff691bbaa7a6a9b0fa43}
    - {file: I_1200/I_1200_5.mat, label: inner, condition: 1200, sha256: 8d4d5cad8b44e54cd9db920bc91124f08504c567d1e76191108f9890ff1c2b45}
    - {file: I_1400/I_1400_1.mat, label: inner, condition: 1400, sha256: 787d04c5c976ad00f17a9c2c21f0f8f62ac9bcf7c84d9b0ffed6f2db21ba5b90}
    - {file: I_1400/I_1400_2.mat, label: inner, condition: 1400, sha256: 41104019d577bf8e91a10725ebdd7f1dc28fece011576bd0e3c92ebd75bc9be3}
    - {file: I_1400/I_1400_3.mat, label: inner, condition: 1400, sha256: 8dcc3f6d53aea99c175807862e6b96f00e7cf806c366b68f8ff1fbe8c68b4e77}
    - {file: I_1400/I_1400_4.mat, label: inner, condition: 1400, sha256: 3185d97d6cb3f3aad01a454a46f2a32f22360a54279838000b48b5f8986519ae}
    - {file: I_1400/I_1400_5.mat, label: inner, condition: 1400, sha256: 55a31c70ee7123973845a16fcca5a89d347173682b788688c609bc4802e29db4}
    - {file: O_800/O_800_1.mat, label: outer, condition: 800, sha256: e90b9db6726929d6a19907d48326d5c65d2049aa4e3018b1e8b7337fb360cff3}
    - {file: O_800/O_800_2.mat, label: outer, condition: 800, sha256: 038b6f5f8d3501727c6d792e36bd79e9fd1d2c21f5868ba19aedfbd6637ec8b9}
    - {file: O_800/O_800_3.mat, label: outer, condition: 800, sha256: 4eb09dae8cd74b7ec383c3517b703233d0dbb260a9c0d916f2777a9da138e5b6}
    - {file: O_800/O_800_4.mat, label: outer, condition: 800, sha256: 857dc08d4c084aaef0ac70e35cea3dcffed77b86edb92bddc0683fddcb372be3}
    - {file: O_800/O_800_5.mat, label: outer, condition: 800, sha256: 432f897160ea2857f3b9bd2da7a8bb2316b4d94f114622e3ce5578f8cb51c12b}
    - {file: O_1000/O_1000_1.mat, label: outer, condition: 1000, sha256: 67304995d0a2857e8763d61222cb3d362a0ef9783e719a03bec09f98bbfd2d8a}
    - {file: O_1000/O_1000_2.mat, label: outer, condition: 1000, sha256: 4abf0fdec615d09fa7cfe70fafe9f01f79e53fbeda4d002551abaf5ec67bf274}
    - {file: O_1000/O_1000_3.mat, label: outer, condition: 1000, sha256: 782382ae3109953493a4d4aebbda9774daafe191b5dd33c3112e5e9fd9198683}
    - {file: O_1000/O_1000_4.mat, label: outer, condition: 1000, sha256: 381a685220b54a15ed22e080bccb8b75e00a136ec5389fe602aeb8339444e20f}
    - {file: O_1000/O_1000_5.mat, label: outer, condition: 1000, sha256: 267e527132460425006b6c31425b413b1bb4907a90ced145687f9e7c89cd9d60}
    - {file: O_1200/O_1200_1.mat, label: outer, condition: 1200, sha256: c150a199a271505b772ea0a08e2db07b9994fa1f0df6830f07d713c9acfa7055}
    - {file: O_1200/O_1200_2.mat, label: outer, condition: 1200, sha256: 5d86618ff353132f7b62b577d0a0eef262b813a5902d7480f8fa564ef9d0f606}
    - {file: O_1200/O_1200_3.mat, label: outer, condition: 1200, sha256: 52252c9db495a9a341e225d52296afde7d5ce8e925f773c29769d273ba59e1cb}
    - {file: O_1200/O_1200_4.mat, label: outer, condition: 1200, sha256: 0d11a3833dc182fced4fd91c52e68d0a85331a157f49940bfd408cac106f511a}
    - {file: O_1200/O_1200_5.mat, label: outer, condition: 1200, sha256: f1512bfce705e30f84c4d83d28f8602a200081c140ca7ed25bea26dc57f5dd7d}
    - {file: O_1400/O_1400_1.mat, label: outer, condition: 1400, sha256: 55f4d634557ae200b059efa30656c9033986365ab9a22a540817957ae607a284}
    - {file: O_1400/O_1400_2.mat, label: outer, condition: 1400, sha256: dee23ba8c1c6f77ab9804fced3d30eb7b86602699d5bda64c676d423b4d68bfb}
    - {file: O_1400/O_1400_3.mat, label: outer, condition: 1400, sha256: 62bfafc6c7116be33425b4ef5dd89b09923a40dfa2a37d3cdba646d5b550ff00}
    - {file: O_1400/O_1400_4.mat, label: outer, condition: 1400, sha256: 80460e1ce71d5a59199d65fb954f9a054d0eefd37a0c704f7a9304533b406414}
    - {file: O_1400/O_1400_5.mat, label: outer, condition: 1400, sha256: 7296cd8b3423a20df47874686a5de69a08ebae68453cceb7fdea2efbd7aafd9d}
    - {file: B_800/B_800_1.mat, label: ball, condition: 800, sha256: 191bd9c8af058beb0612ce7a1025aa2b520e782471f1437f31bcb522af97bb45}
    - {file: B_800/B_800_2.mat, label: ball, condition: 800, sha256: 697d671b73ea0961b07a023db3c78265dd1bdf65c956eac6abed353fcad47911}
    - {file: B_800/B_800_3.mat, label: ball, condition: 800, sha256: 1754ddd477118b165f0e3ec7894e4420c3e1b651c3d4bee247d73972440469b0}
    - {file: B_800/B_800_4.mat, label: ball, condition: 800, sha256: 2f357bfeec505c9cfbe0bf8acc33ccaf6d3dbce4108f2fd21fd761f1d9baaf18}
    - {file: B_800/B_800_5.mat, label: ball, condition: 800, sha256: 823bfbe4fc0d0a4a9f8e6ae8b0f0b0490ab27d593e961f3fc0c7551e2264527b}
    - {file: B_1000/B_1000_1.mat, label: ball, condition: 1000, sha256: e05224ccf783494c3fe63514001ec96d6b59bb322bc8a5ea97550ea7d8672bba}
    - {file: B_1000/B_1000_2.mat, label: ball, condition: 1000, sha256: 8ff4cb5e4249c7c3b3f401cd8c7d9b4322d17cb7e9633de951ed01a22196d7da}
    - {file: B_1000/B_1000_3.mat, label: ball, condition: 1000, sha256: 62aa8f53ad9b62e5ea74b6428e16c6575667a3742693fe5329b82f3d3546c2ee}
    - {file: B_1000/B_1000_4.mat, label: ball, condition: 1000, sha256: 4c4a4681f589914bbaa1425c420334985aef9746016da32b9fe98a3de4bc0bf1}
    - {file: B_1000/B_1000_5.mat, label: ball, condition: 1000, sha256: 18829b8b6b8c01fd3c8fd9657bfded1b73284648cfb010ea3127d1cd57a5e415}
    - {file: B_1200/B_1200_1.mat, label: ball, condition: 1200, sha256: 5ec02ef15e4346fc98021e2f75d3f840527fb7e6b13e03093d3158b1cb7c6535}
    - {file: B_1200/B_1200_2.mat, label: ball, condition: 1200, sha256: 20f6bff4a70bc7aeaf2bedc29765c552ac779934c1fe7fa9f8a03b298b4f2d56}
    - {file: B_1200/B_1200_3.mat, label: ball, condition: 1200, sha256: a73f24a8391ce8c9e2079ed37727c6cacc52712f64e92412a69476fb7e5d3b15}
    - {file: B_1200/B_1200_4.mat, label: ball, condition: 1200, sha256: a41981add9101ca096ff5260a5a8e3f78bb1b437f21a311e5c295ba2ef56cb17}
    - {file: B_1200/B_1200_5.mat, label: ball, condition: 1200, sha256: e068b08edd63931a18f2d12901fefd7066ffacdc8a4818e9892ca2e19c77f86d}
    - {file: B_1400/B_1400_1.mat, label: ball, condition: 1400, sha256: eebbb612156d665cfcc939953c1bb7ed2d5f7045a96ea4211ee4e5cf326ac867}
    - {file: B_1400/B_1400_2.mat, label: ball, condition: 1400, sha256: 336a12363832e312bc29d58778f481be65db368f48f899c3509f0f0054a5d993}
    - {file: B_1400/B_1400_3.mat, label: ball, condition: 1400, sha256: 8be7c72b68cfba71051ba0cbb578a7c4d0eb7b4ac704e883f04a7c35101ad877}
    - {file: B_1400/B_1400_4.mat, label: ball, condition: 1400, sha256: db87b412cbf60061eac2ecab86328eb403236cb9ea88fae9e242fb66fdad7314}
    - {file: B_1400/B_1400_5.mat, label: ball, condition: 1400, sha256: 8a5c3002316aeee4eb5044a2cb7b618bc0ef4b25d22d5b4155145e1b568c0890}

hit:
  title: Harbin Institute of Technology, self-built rig
  citation: HIT-SM, "Multisource cross-domain fault diagnosis of rolling bearing based on subdomain adaptation network"
  terms: Public for fault classification; cite the paper.
  url: https://raw.githubusercontent.com/hitwzc/Bearing-datasets/12e46cd1b4a40f396c2bd6e245be5bafe18b1989/Self-built%20dataset
  rate: 51200
  transform: angles
  window: 16384
  hop: 2048
  conditions: {600: {rpm: 600}, 900: {rpm: 900}, 1200: {rpm: 1200}}
  classes:
    normal:
    IR2: {fault: inner, severity: 2 degrees}
    IR5: {fault: inner, severity: 5 degrees}
    IR8: {fault: inner, severity: 8 degrees}
    OR2: {fault: outer, severity: 2 degrees}
    OR5: {fault: outer, severity: 5 degrees}
    OR8: {fault: outer, severity: 8 degrees}
  files:
    - {file: Normal_600.mat, label: normal, condition: 600, sha256: bd8005d12cb0002188fafacc5f12876a21bc8c4b296f8ec1ced323f2a6723ecb}
    - {file: Normal_900.mat, label: normal, condition: 900, sha256: 473966f58941267acac9143868da4c8c8a9f06e9d1a2d69a8415a77e48923ddb}
    - {file: Normal_1200.mat, label: normal, condition: 1200, sha256: 01dd58f148b0c662f159094d220caaac3a6122e42f868dc216bf4674cd34cdf5}
    - {file: IR2_600.mat, label: IR2, condition: 600, sha256: a54bc9b977ff36ab2f2f7c92b49706056318749c09e03f45172d6f34ae56d65f}
    - {file: IR2_900.mat, label: IR2, condition: 900, sha256: e62cea5e5c1c91a6aea6baf00aa24cf7ffb67fa56f75a879605907580d5ebbfa}
    - {file: IR2_1200.mat, label: IR2, condition: 1200, sha256: 90e0e3dc235f69101d71e450818e3407588436e647a70ba672f01712c131961d}
    - {file: IR5_600.mat, label: IR5, condition: 600, sha256: b9bb89badc458eef2a316c199b004fde7d87931a911dbb8e400fb52d8126b626}
    - {file: IR5_900.mat, label: IR5, condition: 900, sha256: 55e0d56b2ef52c9ea9b7a54e6b07fddb969551c88442ed62be7ae4d66dae7f3b}
    - {file: IR5_1200.mat, label: IR5, condition: 1200, sha256: 05a095a915ecbab3959727332d7419eb517b2666cc13f3ea013085bc38d5ed5e}
    - {file: IR8_600.mat, label: IR8, condition: 600, sha256: 627885b3e0812162f2ae921c724ef2833a1ac9ecd378717097adb4fc886df311}
    - {file: IR8_900.mat, label: IR8, condition: 900, sha256: edf64995b93b041ec75c613ab989cfa5149d463f3cee13f9fbcf9f8bbc7b5fe6}
    - {file: IR8_1200.mat, label: IR8, condition: 1200, sha256: 881b87bf318abf5231eeab4bc80c5d908a66adbc10867ceedb64474c7c6137ab}
    - {file: OR2_600.mat, label: OR2, condition: 600, sha256: b01701ab545b1450806667566736c2b0e3f107bf2211cba39d59591f33fc3293}
    - {file: OR2_900.mat, label: OR2, condition: 900, sha256: a4d48c8c01ffe718a83d71b1c905b4cf8a194aa6bec42a44f677c1e919203f6b}
    - {file: OR2_1200.mat, label: OR2, condition: 1200, sha256: bff1b481efec59b0e6ffa76c93e0bc60c3e81faf75b7695f7a584ec6bf0c68c2}
    - {file: OR5_600.mat, label: OR5, condition: 600, sha256: 5770e4fd6a12dc4422f723c2beaf271d707b14c73d16b80826faa0251489de28}
    - {file: OR5_900.mat, label: OR5, condition: 900, sha256: 4bb36da4a15ef33457ac7aaf53e735da5b5d22a1dde8ffa58ef39adc43627e5f}
    - {file: OR5_1200.mat, label: OR5, condition: 1200, sha256: 191f7912682b3796df24a2ffc82790a6c10b94d6a89bdb5435d8fbbe873cf050}
    - {file: OR8_600.mat, label: OR8, condition: 600, sha256: 1618add5922bc5c5b42b4f275c21decd0aad4e7dd737836d5f792450fbb1a423}
    - {file: OR8_900.mat, label: OR8, condition: 900, sha256: 078de014c274f16e0ecdea85ad466f0af6b8fd6d699145dba20d3f2fa42bb0fe}
    - {file: OR8_1200.mat, label: OR8, condition: 1200, sha256: 2fe017b246b25d2e35550cec1f289e48e980250cccdec962310520e2e78e8811}

hit-mfs:
  title: Harbin Institute of Technology, SpectraQuest MFS rig
  citation: HIT-SM, "Multisource cross-domain fault diagnosis of rolling bearing based on subdomain adaptation network"
  terms: Public for fault classification; cite the paper.
  url: https://raw.githubusercontent.com/hitwzc/Bearing-datasets/12e46cd1b4a40f396c2bd6e245be5bafe18b1989/SpectraQuest%20MFS%20dataset
  rate: 51200
  transform: angles
  window: 16384
  hop: 2048
  conditions: {600: {rpm: 600}, 900: {rpm: 900}, 1200: {rpm: 1200}}
  classes:
    normal:
    IR2: {fault: inner, severity: 2 degrees}
    IR5: {fault: inner, severity: 5 degrees}
    IR8: {fault: inner, severity: 8 degrees}
    OR2: {fault: outer, severity: 2 degrees}
    OR5: {fault: outer, severity: 5 degrees}
    OR8: {fault: outer, severity: 8 degrees}
  files:
    - {file: Normal_600.mat, label: normal, condition: 600, sha256: 6e8de88c4563f22b028dc0fb1b1f0880f77a6e580c437614284c099092f81a17}
    - {file: Normal_900.mat, label: normal, condition: 900, sha256: 91618b247e8bc65b1d515e9662e8c18219b3d4073426a64c1bb04487a9608ba1}
    - {file: Normal_1200.mat, label: normal, condition: 1200, sha256: e0393c44e971231baeac5fe2fb5dedf42a03a5c4ec9f5bc4448d1376e80e0764}
    - {file: IR2_600.mat, label: IR2, condition: 600, sha256: 71eac6cf1b129ceb4f074d6e3d56d5feadf8a764e8fd3a5b38e91a1bcc1645a1}
    - {file: IR2_900.mat, label: IR2, condition: 900, sha256: 9a307bc8d61fe79f7154d50d6811f490a551228f7c57c0d02efe39bbc2c6cef2}
    - {file: IR2_1200.mat, label: IR2, condition: 1200, sha256: 28bae33f046020f3bfb223567711ccba5d50cdd66c7a3461a4776222c46276a8}
    - {file: IR5_600.mat, label: IR5, condition: 600, sha256: 52ac7e7aabc670a0a6de267347572e6e9110c64783b8fabe662ee407a1c754c8}
    - {file: IR5_900.mat, label: IR5, condition: 900, sha256: e1c5e77952fb090c7656cd91811af8bcb6512e135602b8c926d1b800a41d7cf4}
    - {file: IR5_1200.mat, label: IR5, condition: 1200, sha256: 72afc227e70795bb015df0aebdffa33223dc7650bb62b8046d2a32fbca01ab72}
    - {file: IR8_600.mat, label: IR8, condition: 600, sha256: d8a3c772834a828997c89559ffdb4cba6d6f886ab99ba1c1a129080497556789}
    - {file: IR8_900.mat, label: IR8, condition: 900, sha256: c8720261d5feb0bb8dc83e99bb9a8875a2cb3ab6c2572995d8dea067bc48676a}
    - {file: IR8_1200.mat, label: IR8, condition: 1200, sha256: faca72b7efe952a340a5be15ce04efe39a24b9f5c5e329d0e8cf35c59e6e2d91}
    - {file: OR2_600.mat, label: OR2, condition: 600, sha256: 61783f3ba7b2153bd80e586d4cc7fbb2bf5eb7f261007794faa8f542e6666489}
    - {file: OR2_900.mat, label: OR2, condition: 900, sha256: 4b0f8e74dd0f56b01ec055a0e70b486ee619baa7d1da75ff8b36eee1f3f7bb5b}
    - {file: OR2_1200.mat, label: OR2, condition: 1200, sha256: 5663525bdd773e2281167e534ec3f1b024064c9a575ca7446a1d46b2cc7a3bca}
    - {file: OR5_600.mat, label: OR5, condition: 600, sha256: 59f71b3919c3104753099155606162f14a7b194ad12ac650586377c9eb607ff8}
    - {file: OR5_900.mat, label: OR5, condition: 900, sha256: 5fbfadce16c23cea3fb5c3a269136cc42a6744ab92cc0556c315584ec176b35b}
    - {file: OR5_1200.mat, label: OR5, condition: 1200, sha256: 83d3918b67020ad91b5173fde5b0d39d0225763371fe331ee8a78aee43e361a1}
    - {file: OR8_600.mat, label: OR8, condition: 600, sha256: d96d60f65fa1136ac5f56a4c4bfa531f99b12fcb3381a175ea6310928e8fb89d}
    - {file: OR8_900.mat, label: OR8, condition: 900, sha256: 391c990aadb196b79df15cc4b6fcbcb3fa206ef2551f1777e096901bd8b8ddf4}
    - {file: OR8_1200.mat, label: OR8, condition: 1200, sha256: 008ee453e6731a87283e58d9aefa36f97b237a0b12e49adefb138b0bafe896d6}

jnu:
  title: Jiangnan University
  citation: Li, Ping, Wang, Chen and Cao, Sensors 13(6), 2013, doi 10.3390/s130608013
  terms: No licence is known; cite the paper.
  url: https://raw.githubusercontent.com/ClarkGableWang/JNU-Bearing-Dataset/75b33611b51649d1da8ff5999397899420753e5b
  rate: 50000
  conditions: {600: {rpm: 600}, 800: {rpm: 800}, 1000: {rpm: 1000}}
  classes: [normal, inner, outer, ball]
  files:
    - {file: n600_3_2.csv, label: normal, condition: 600, sha256: 7ab667e5ad4054f25469f032a0927b69569e7eeec9986054962cbdb2125a0617}
    - {file: n800_3_2.csv, label: normal, condition: 800, sha256: be5ae5d4e8c0cc54d430de8ffa77ff2cd5914888da8935dac2612da6d4caf855}
    - {file: n1000_3_2.csv, label: normal, condition: 1000, sha256: 4e6fd5f7b58e83ac319368315c1f930cb2113b48030a49eaea5c03c14cdf5ef0}
    - {file: ib600_2.csv, label: inner, condition: 600, sha256: 6d52fab3bb5f9275c879ac5431a452101fc053604c4269d029e134c8e1835d94}
    - {file: ib800_2.csv, label: inner, condition: 800, sha256: f6893fdbbc1849deacb2a192d78af4b75fa4d63847d9b223e5bce10122b743ef}
    - {file: ib1000_2.csv, label: inner, condition: 1000, sha256: 819c3ccba3356ce7f16b9caaccc1b87d049d45d994984f3f84af27badbc791a1}
    - {file: ob600_2.csv, label: outer, condition: 600, sha256: 91bc1b69b440b72c73556ca9919b54d66c763cff37a8b91cfcf5287c9c27baa5}
    - {file: ob800_2.csv, label: outer, condition: 800, sha256: 4209a1b773ccae4b368b53503a148e355963127483de542c29002e77d6f93f06}
    - {file: ob1000_2.csv, label: outer, condition: 1000, sha256: c57211993f4ab0636b357668032d1f6bd1b9cf43e50ba3a4b496c7dfef82022f}
    - {file: tb600_2.csv, label: ball, condition: 600, sha256: 39f615667a8c806390122239e688aa54a70d0c22639692e70ae68855c923f126}
    - {file: tb800_2.csv, label: ball, condition: 800, sha256: c0e40040138ac8e51373392da272a207050b86d109c91d0a812b0df02c57ed60}
    - {file: tb1000_2.csv, label: ball, condition: 1000, sha256: 36d6b9a301e7f6891d052199bea77371793405d9b402caa897e8cc928ddaec73}

adi:
  title: Analog Devices, SpectraQuest rig, bearing faults
  citation: Analog Devices, sample motor data, https://github.com/analogdevicesinc/CbM-Datasets
  terms: No licence is stated; cite the source.
  url: https://raw.githubusercontent.com/analogdevicesinc/CbM-Datasets/805b33c0a05a8571873ad550bf834a7caa684ce7/SampleMotorDataLimerick/SpectraQuest_Rig_Data_Voyager_3/Data_ADXL356C
  channel: 3  # time, X, Y, Z
  rate: 20000
  orders: {inner: 4.9484, outer: 3.0516, ball: 3.9805, cage: 0.3814}  # not published: the rig's usual bearing
  conditions: {600: {rpm: 600}, 1200: {rpm: 1200}, 1800: {rpm: 1800}, 2400: {rpm: 2400}, 3000: {rpm: 3000}}  # nominal
  classes:
    normal: {bearing: GoB}
    LIR: {bearing: LIR, fault: inner, severity: light}
    HIR: {bearing: HIR, fault: inner, severity: heavy}
    LOR: {bearing: LOR, fault: outer, severity: light}
    HOR: {bearing: HOR, fault: outer, severity: heavy}
    LBF: {bearing: LBF, fault: ball, severity: light}
    HBF: {bearing: HBF, fault: ball, severity: heavy}
  files:  # each state with no added weight and with 11 lb
    - {file: 0600_GoB_GS_BaLo_WA_00lb.Wfm.csv, label: normal, condition: 600, sha256: 5aeefcc34cae4efe7cdff6fb172416b60087ab69959229f2f6f16fbfeb31af54}
    - {file: 0600_GoB_GS_BaLo_WA_11lb.Wfm.csv, label: normal, condition: 600, sha256: 0ce1e7cf20232cafcf7fe753286704161865779a78f65768d25c07402ee28a3e}
    - {file: 1200_GoB_GS_BaLo_WA_00lb.Wfm.csv, label: normal, condition: 1200, sha256: eb3dd1a39142bdfbca3c0b070782246c170a09fb145a9536df7a1cdeb39fdec8}
    - {file: 1200_GoB_GS_BaLo_WA_11lb.Wfm.csv, label: normal, condition: 1200, sha256: e3575c488fd06023ab2f8ba16210a118469acca7d02fb5c31ef8b8ad00a44549}
    - {file: 1800_GoB_GS_BaLo_WA_00lb.Wfm.csv, label: normal, condition: 1800, sha256: a84e726b91b82cd3fcbb57d761ac18eb0b654956c3766fee463ffe582264e80c}
    - {file: 1800_GoB_GS_BaLo_WA_11lb.Wfm.csv, label: normal, condition: 1800, sha256: 886692dd2c655df955ba9f8db4408179697e9e952b45efe97f3a64b36431d210}
    - {file: 2400_GoB_GS_BaLo_WA_00lb.Wfm.csv, label: normal, condition: 2400, sha256: e41068482270b6b3abff95934ddc9ff7b59a5f8c4f5f6a09e37394497f0913ae}
    - {file: 2400_GoB_GS_BaLo_WA_11lb.Wfm.csv, label: normal, condition: 2400, sha256: 155591c9ca164614e248ae4754e10f26affe577da376045f2d84161b1fd89604}
    - {file: 3000_GoB_GS_BaLo_WA_00lb.Wfm.csv, label: normal, condition: 3000, sha256: e517119787bd83b83f9830987fec7bb96d8b0d4fa753e7857ddaa0ad2c9ca661}
    - {file: 3000_GoB_GS_BaLo_WA_11lb.Wfm.csv, label: normal, condition: 3000, sha256: b03bcfd3cb5680691bb23e8f52a6348f99b27306b9da2f854cf319400f2ff4d9}
    - {file: 0600_LIR_GS_BaLo_WA_00lb.Wfm.csv, label: LIR, condition: 600, sha256: aee6e58ac9be7e62dc188ff0f1522bb9ef7aafaf211c78299820545346317d64}
    - {file: 0600_LIR_GS_BaLo_WA_11lb.Wfm.csv, label: LIR, condition: 600, sha256: 5efa8d7bee09322ca822beb732a4aa03828660a3b9731322e7cdd5e382beaadd}
    - {file: 1200_LIR_GS_BaLo_WA_00lb.Wfm.csv, label: LIR, condition: 1200, sha256: 6435f345fa9c24814836f41311b46b45f4aeda428d80b17599f4ee3360e52076}
    - {file: 1200_LIR_GS_BaLo_WA_11lb.Wfm.csv, label: LIR, condition: 1200, sha256: 1d1c53ecde0c527064fcd4ed8f77155d9b23b47ad3199599925231c3bf962c1e}
    - {file: 1800_LIR_GS_BaLo_WA_00lb.Wfm.csv, label: LIR, condition: 1800, sha256: f4468129631d1091020a123292d1dbe8b03a5b3b16580b764951889ce7120dc3}
    - {file: 1800_LIR_GS_BaLo_WA_11lb.Wfm.csv, label: LIR, condition: 1800, sha256: 5cd1ba5ee914f567b070ddae0259f575ad138db1c245e721afa4e8cd3b564bd7}
    - {file: 2400_LIR_GS_BaLo_WA_00lb.Wfm.csv, label: LIR, condition: 2400, sha256: 3597d6482edf4a2989abaf5cf236e0d7e8eaee4591b5d0ee16da78e378f535f0}
    - {file: 2400_LIR_GS_BaLo_WA_11lb.Wfm.csv, label: LIR, condition: 2400, sha256: a91dd2c219c8ae2c38d80c07f761cabbdaa10d70009bffd907fcd6194c0dc34b}
    - {file: 3000_LIR_GS_BaLo_WA_00lb.Wfm.csv, label: LIR, condition: 3000, sha256: be0424d4dc6cf428fbfdaaaea8bf6b3505eb9e39acd607cbed75e2701aba5f31}
    - {file: 3000_LIR_GS_BaLo_WA_11lb.Wfm.csv, label: LIR, condition: 3000, sha256: 0fdc8bab8d1e07f69a7d03325afee75bb1144ed255d317155aee21555cbe2525}
    - {file: 0600_HIR_GS_BaLo_WA_00lb.Wfm.csv, label: HIR, condition: 600, sha256: 650eb1bf3e0787abbaeb1b72ab8557f01e925ebbbb37ba9457236a4abce55058}
    - {file: 0600_HIR_GS_BaLo_WA_11lb.Wfm.csv, label: HIR, condition: 600, sha256: d3bcbebae6b3e0c0afe1b2138d522e2c71c313287d80c1a3f5f39fba7b863ed9}
    - {file: 1200_HIR_GS_BaLo_WA_00lb.Wfm.csv, label: HIR, condition: 1200, sha256: b6c9ebbfbbcc39a35ce7ae11be4596e95287ac19f48a8cc4d8710aafd6b7cf22}
    - {file: 1200_HIR_GS_BaLo_WA_11lb.Wfm.csv, label: HIR, condition: 1200, sha256: f68bb504b17957fbb3cd26c1c50453ab0c6b9cc4af558ab4ee11c60024b28bf7}
    - {file: 1800_HIR_GS_BaLo_WA_00lb.Wfm.csv, label: HIR, condition: 1800, sha256: ac9fb4bd5c24a88227db8e41147c3110b2a9feea9bc87a299515e42d9fb81bc9}
    - {file: 1800_HIR_GS_BaLo_WA_11lb.Wfm.csv, label: HIR, condition: 1800, sha256: a4876f316f5bd610814ca7678e90d80d1ea60a4dba2075f71dd5df2bf1f58541}
    - {file: 2400_HIR_GS_BaLo_WA_00lb.Wfm.csv, label: HIR, condition: 2400, sha256: 501fa2a42bea83559dd3781f912b1a4b52c12767fb78808fe02c38e0bc7d9dfb}
    - {file: 2400_HIR_GS_BaLo_WA_11lb.Wfm.csv, label: HIR, condition: 2400, sha256: e7d8bfa9ee5f49a8e987b8d87e94f9ac0f8f3fe60edf44f53faf5dfe979982e0}
    - {file: 3000_HIR_GS_BaLo_WA_00lb.Wfm.csv, label: HIR, condition: 3000, sha256: a39736bb6f7472263a80169b178d2eef9a7f181e200c607812f4cd13bee7add6}
    - {file: 3000_HIR_GS_BaLo_WA_11lb.Wfm.csv, label: HIR, condition: 3000, sha256: dc811adfa10006dad2390e1f459e06299f172089695803fa5b6b6565c69e8533}
    - {file: 0600_LOR_GS_BaLo_WA_00lb.Wfm.csv, label: LOR, condition: 600, sha256: 06c2171bd461abbb1266200df223703d559993ebc622c34f4ac68749de710c74}
    - {file: 0600_LOR_GS_BaLo_WA_11lb.Wfm.csv, label: LOR, condition: 600, sha256: f0500cb4688c67478fb4b45707e10849c90c52421a9fa2197325439e405780fd}
    - {file: 1200_LOR_GS_BaLo_WA_00lb.Wfm.csv, label: LOR, condition: 1200, sha256: 593e310adff1e9c4f93e42288d16d07efe950cca8afe104a92127434dbc6fc6c}
    - {file: 1200_LOR_GS_BaLo_WA_11lb.Wfm.csv, label: LOR, condition: 1200, sha256: 5b8e4aefce7a6e5b8a15e5866a07271033dc8a0f58f37d9b66aaf6b907ee3f7f}
    - {file: 1800_LOR_GS_BaLo_WA_00lb.Wfm.csv, label: LOR, condition: 1800, sha256: 5bd53dfdd64ba5d74ac22140f5a36bfd632bb896a57d63957c3e4bfcbd12ab65}
    - {file: 1800_LOR_GS_BaLo_WA_11lb.Wfm.csv, label: LOR, condition: 1800, sha256: 54eb426e5bd1d1736555d2927b48d6cd52a65c07764de25e3ebbea6f3749056e}
    - {file: 2400_LOR_GS_BaLo_WA_00lb.Wfm.csv, label: LOR, condition: 2400, sha256: d8f1036b6b18634ea4242fdf5a335550867475d9b05a54b7d475780d67a17b2b}
    - {file: 2400_LOR_GS_BaLo_WA_11lb.Wfm.csv, label: LOR, condition: 2400, sha256: 387d32ce98393f9d2bc87ecf56eb675d9aba6f1dfcd10a5b589385d0c502ffe4}
    - {file: 3000_LOR_GS_BaLo_WA_00lb.Wfm.csv, label: LOR, condition: 3000, sha256: 1cd0161726fbe4b03d8cff57964ac71714c396354ed3acc04cbe20f6d056f195}
    - {file: 3000_LOR_GS_BaLo_WA_11lb.Wfm.csv, label: LOR, condition: 3000, sha256: efa7633afe43b3623b6be6d8c1dfa30cc612cdeb23348f180446765fb6463afd}
    - {file: 0600_HOR_GS_BaLo_WA_00lb.Wfm.csv, label: HOR, condition: 600, sha256: 3ef7beecbe3f625affdd40e56a9116761f281ac4a9208cbbcfb23f815203669a}
    - {file: 0600_HOR_GS_BaLo_WA_11lb.Wfm.csv, label: HOR, condition: 600, sha256: 84f7ebdcec6737341016ab2386fce17683e65cb84ccaa1a33a51294a8ee5069f}
    - {file: 1200_HOR_GS_BaLo_WA_00lb.Wfm.csv, label: HOR, condition: 1200, sha256: 34f274ba8b0b8be1ddfa2db0577449c458c0dc8eb9bc354ee8d10232725585a8}
    - {file: 1200_HOR_GS_BaLo_WA_11lb.Wfm.csv, label: HOR, condition: 1200, sha256: 8a159f886a460f3d6f263338160f2a8c9ff5152341dc9abb14db2d07402e2733}
    - {file: 1800_HOR_GS_BaLo_WA_00lb.Wfm.csv, label: HOR, condition: 1800, sha256: 6b9c303ecb9f7e8fd9846b8ed2cebd5fd089d9da83b14ab05d8d42349f30592b}
    - {file: 1800_HOR_GS_BaLo_WA_11lb.Wfm.csv, label: HOR, condition: 1800, sha256: 6f8bf53ffd28af05cdb47e708e6ddfcceee39c03455306662d6cf51b35cdf187}
    - {file: 2400_HOR_GS_BaLo_WA_00lb.Wfm.csv, label: HOR, condition: 2400, sha256: d1243525ce801ad5b54899e90db27fbf7c8eac0404cdfb054721201d49eef207}
    - {file: 2400_HOR_GS_BaLo_WA_11lb.Wfm.csv, label: HOR, condition: 2400, sha256: 5dea0dad98800b8d29e1b6b1c8bcd616222a2fba28fedb4f808515e99de93ab5}
    - {file: 3000_HOR_GS_BaLo_WA_00lb.Wfm.csv, label: HOR, condition: 3000, sha256: 775f047708505246bf71bc51a3cbb23afe56ecbfbcf9dbe22ba60fce6cdd4de6}
    - {file: 3000_HOR_GS_BaLo_WA_11lb.Wfm.csv, label: HOR, condition: 3000, sha256: fdd4280c0eb2ac426fff2113e65ecdd0b063952b033aa4c10cbd711ef3816127}
    - {file: 0600_LBF_GS_BaLo_WA_00lb.Wfm.csv, label: LBF, condition: 600, sha256: ee89ddf85ed4e41b11d02c7e3d76392f1ed43f741304636d600213f7466a5ae7}
    - {file: 0600_LBF_GS_BaLo_WA_11lb.Wfm.csv, label: LBF, condition: 600, sha256: b7424983d4a76bb8a51d57f30fedb59a95e967a06c469e555a8eda299780c6f6}
    - {file: 1200_LBF_GS_BaLo_WA_00lb.Wfm.csv, label: LBF, condition: 1200, sha256: 8fcd5ddff1452ed571d95e720ff6331e349095861314070c2ac00d523d513589}
    - {file: 1200_LBF_GS_BaLo_WA_11lb.Wfm.csv, label: LBF, condition: 1200, sha256: ab43e860a54803732ff187e058c93220b22a4c2d0effad610254df1eb2f1f3b7}
    - {file: 1800_LBF_GS_BaLo_WA_00lb.Wfm.csv, label: LBF, condition: 1800, sha256: 761244c82506cf53b26921a73dce2b8bf13efbb9e0f49bf06c72e2bbe059d508}
    - {file: 1800_LBF_GS_BaLo_WA_11lb.Wfm.csv, label: LBF, condition: 1800, sha256: 8480813d89129fd20870eb9ba9ada941457bcfdbe191b3bf5c3848d139337d63}
    - {file: 2400_LBF_GS_BaLo_WA_00lb.Wfm.csv, label: LBF, condition: 2400, sha256: 53b966a67f62f220c55dc2926dd01120ab4309b0d22c963f33633e94cfede3f0}
    - {file: 2400_LBF_GS_BaLo_WA_11lb.Wfm.csv, label: LBF, condition: 2400, sha256: 159a29b02340fd2146d77bfed1d3a738e75c6da0728e207649ba44210b6a0495}
    - {file: 3000_LBF_GS_BaLo_WA_00lb.Wfm.csv, label: LBF, condition: 3000, sha256: 6876f1d504ec3eb264f1a7aed965e5543512565978c20c8868ead0d1fb5dc9e4}
    - {file: 3000_LBF_GS_BaLo_WA_11lb.Wfm.csv, label: LBF, condition: 3000, sha256: f1893e3895dcc561155534ba9f9900c2ce81489484173e15a9aced9a8353c2b0}
    - {file: 0600_HBF_GS_BaLo_WA_00lb.Wfm.csv, label: HBF, condition: 600, sha256: 336c3723f7c345a958feadb49f610dfc7401e22ca980748621a3437621dd933b}
    - {file: 0600_HBF_GS_BaLo_WA_11lb.Wfm.csv, label: HBF, condition: 600, sha256: 15004556d3b6b0c1ba8649a20ec457df698211d0a020185d7cc8343809f55717}
    - {file: 1200_HBF_GS_BaLo_WA_00lb.Wfm.csv, label: HBF, condition: 1200, sha256: 5e18887f52183e693b45a4aab447a4fe85531b2426c2bfd54621144e6ecc8285}
    - {file: 1200_HBF_GS_BaLo_WA_11lb.Wfm.csv, label: HBF, condition: 1200, sha256: 5a093701995ab1af2aa20884bca3901234479891b34e4f539bbba1dfba76d760}
    - {file: 1800_HBF_GS_BaLo_WA_00lb.Wfm.csv, label: HBF, condition: 1800, sha256: 1f66280d4e89b10a8da99537c0f09a283d86354739ef8a7feca150157103f3e7}
    - {file: 1800_HBF_GS_BaLo_WA_11lb.Wfm.csv, label: HBF, condition: 1800, sha256: d7515297908bf70447a8088dbd707e97faf9691d5186bbb78e48c26aa40ec96f}
    - {file: 2400_HBF_GS_BaLo_WA_00lb.Wfm.csv, label: HBF, condition: 2400, sha256: 71da8ca0e0328c7ee9bc269b7811eba898be2818bff5692e750d5eb3ce3269fb}
    - {file: 2400_HBF_GS_BaLo_WA_11lb.Wfm.csv, label: HBF, condition: 2400, sha256: 0d1b60b657091880625042bc1d72dcf960d2e3a4479207bae64c1b64635c1fa7}
    - {file: 3000_HBF_GS_BaLo_WA_00lb.Wfm.csv, label: HBF, condition: 3000, sha256: 171eee52c4b366d3e3c6fd3e954b8e2da442196ce96942fa92e3d2bbd5f8d00c}
    - {file: 3000_HBF_GS_BaLo_WA_11lb.Wfm.csv, label: HBF, condition: 3000, sha256: 4ba5714f47dbe7a28331556f5bbc248f93e88afc9590482ce2ac37f8daa1e0ce}

adi-all:
  title: Analog Devices, SpectraQuest rig, with a bent shaft, misalignment and unbalance
  citation: Analog Devices, sample motor data, https://github.com/analogdevicesinc/CbM-Datasets
  terms: No licence is stated; cite the source.
  channel: 3  # time, X, Y, Z
  rate: 20000
  orders: {inner: 4.9484, outer: 3.0516, ball: 3.9805, cage: 0.3814}  # not published: the rig's usual bearing
  conditions: {0600: {rpm: 600}, 1200: {rpm: 1200}, 1800: {rpm: 1800}, 2400: {rpm: 2400}, 3000: {rpm: 3000}}  # nominal
  classes:
    normal: {bearing: GoB}
    LIR: {bearing: LIR, fault: inner, severity: light}
    HIR: {bearing: HIR, fault: inner, severity: heavy}
    LOR: {bearing: LOR, fault: outer, severity: light}
    HOR: {bearing: HOR, fault: outer, severity: heavy}
    LBF: {bearing: LBF, fault: ball, severity: light}
    HBF: {bearing: HBF, fault: ball, severity: heavy}
    BS: {bearing: GoB, fault: normal}  # bent shaft; from here on the bearing is sound
    MA: {bearing: GoB, fault: normal}  # misaligned
    VLIL: {bearing: GoB, fault: normal}  # this and the rest are unbalanced
    LImL: {bearing: GoB, fault: normal}
    HImL: {bearing: GoB, fault: normal}
    VHIL: {bearing: GoB, fault: normal}
  files:
    - {file: "{condition}_GoB_GS_BaLo_WA_*.Wfm.csv", label: normal}
    - {file: "{condition}_LIR_GS_BaLo_WA_*.Wfm.csv", label: LIR}
    - {file: "{condition}_HIR_GS_BaLo_WA_*.Wfm.csv", label: HIR}
    - {file: "{condition}_LOR_GS_BaLo_WA_*.Wfm.csv", label: LOR}
    - {file: "{condition}_HOR_GS_BaLo_WA_*.Wfm.csv", label: HOR}
    - {file: "{condition}_LBF_GS_BaLo_WA_*.Wfm.csv", label: LBF}
    - {file: "{condition}_HBF_GS_BaLo_WA_*.Wfm.csv", label: HBF}
    - {file: "{condition}_GoB_BS_BaLo_WA_*.Wfm.csv", label: BS}
    - {file: "{condition}_GoB_GS_BaLo_MA_*.Wfm.csv", label: MA}
    - {file: "{condition}_GoB_GS_VLIL_WA_*.Wfm.csv", label: VLIL}
    - {file: "{condition}_GoB_GS_LImL_WA_*.Wfm.csv", label: LImL}
    - {file: "{condition}_GoB_GS_HImL_WA_*.Wfm.csv", label: HImL}
    - {file: "{condition}_GoB_GS_VHIL_WA_*.Wfm.csv", label: VHIL}

mfpt:
  title: Society for Machinery Failure Prevention Technology
  citation: Eric Bechhoefer, MFPT fault data sets, https://mfpt.org/fault-data-sets/
  terms: CC BY-NC-SA 4.0.
  channel: gs
  resample: 48828  # the files at 270 lb have twice this rate
  rpm: 1500
  geometry: {balls: 8, ball_diameter: 0.235, pitch_diameter: 1.245}
  conditions: [0, 25, 50, 100, 150, 200, 250, 270, 300]  # load in lb
  classes: [normal, inner, outer]
  files:
    - {file: baseline_1.mat, label: normal, condition: 270}
    - {file: baseline_2.mat, label: normal, condition: 270}
    - {file: baseline_3.mat, label: normal, condition: 270}
    - {file: InnerRaceFault_vload_1.mat, label: inner, condition: 0}
    - {file: InnerRaceFault_vload_2.mat, label: inner, condition: 50}
    - {file: InnerRaceFault_vload_3.mat, label: inner, condition: 100}
    - {file: InnerRaceFault_vload_4.mat, label: inner, condition: 150}
    - {file: InnerRaceFault_vload_5.mat, label: inner, condition: 200}
    - {file: InnerRaceFault_vload_6.mat, label: inner, condition: 250}
    - {file: InnerRaceFault_vload_7.mat, label: inner, condition: 300}
    - {file: OuterRaceFault_1.mat, label: outer, condition: 270}
    - {file: OuterRaceFault_2.mat, label: outer, condition: 270}
    - {file: OuterRaceFault_3.mat, label: outer, condition: 270}
    - {file: OuterRaceFault_vload_1.mat, label: outer, condition: 25}
    - {file: OuterRaceFault_vload_2.mat, label: outer, condition: 50}
    - {file: OuterRaceFault_vload_3.mat, label: outer, condition: 100}
    - {file: OuterRaceFault_vload_4.mat, label: outer, condition: 150}
    - {file: OuterRaceFault_vload_5.mat, label: outer, condition: 200}
    - {file: OuterRaceFault_vload_6.mat, label: outer, condition: 250}
    - {file: OuterRaceFault_vload_7.mat, label: outer, condition: 300}

seu:
  title: Southeast University gearbox rig, bearing faults
  citation: Shao et al., "Highly-Accurate Machine Fault Diagnosis Using Deep Transfer Learning", https://github.com/cathysiyu/Mechanical-datasets
  terms: No licence is known; cite the paper.
  channel: 1  # the planetary gearbox, x
  rate: 5120
  conditions: {20_0: {rpm: 1200}, 30_2: {rpm: 1800}}  # speed in Hz, load in V
  classes: [normal, inner, outer, ball, combined]
  exclude: gearset  # its Health files differ from the bearing set's only by letter case
  files:
    - {file: health_20_0.csv, label: normal, condition: 20_0}
    - {file: health_30_2.csv, label: normal, condition: 30_2}
    - {file: inner_20_0.csv, label: inner, condition: 20_0}
    - {file: inner_30_2.csv, label: inner, condition: 30_2}
    - {file: outer_20_0.csv, label: outer, condition: 20_0}
    - {file: outer_30_2.csv, label: outer, condition: 30_2}
    - {file: ball_20_0.csv, label: ball, condition: 20_0}
    - {file: ball_30_2.csv, label: ball, condition: 30_2}
    - {file: comb_20_0.csv, label: combined, condition: 20_0}
    - {file: comb_30_2.csv, label: combined, condition: 30_2}

paderborn:
  title: Paderborn University, 32 bearings
  citation: Christian Lessmeier et al., KAt-DataCenter, Chair of Design and Drive Technology, Paderborn University, https://mb.uni-paderborn.de/kat/datacenter
  terms: CC BY-NC 4.0.
  channel: vibration_1
  rate: 64000
  conditions: {N09_M07_F10: {rpm: 900}, N15_M01_F10: {rpm: 1500}, N15_M07_F04: {rpm: 1500}, N15_M07_F10: {rpm: 1500}}
  classes: [normal, inner, outer, combined]
  exclude: N15_M01_F10_KA08_2.mat  # damaged at the source
  files:
    - {file: "{condition}_K001_*.mat", label: normal, bearing: K001}
    - {file: "{condition}_K002_*.mat", label: normal, bearing: K002}
    - {file: "{condition}_K003_*.mat", label: normal, bearing: K003}
    - {file: "{condition}_K004_*.mat", label: normal, bearing: K004}
    - {file: "{condition}_K005_*.mat", label: normal, bearing: K005}
    - {file: "{condition}_K006_*.mat", label: normal, bearing: K006}
    - {file: "{condition}_KI01_*.mat", label: inner, bearing: KI01}
    - {file: "{condition}_KI03_*.mat", label: inner, bearing: KI03}
    - {file: "{condition}_KI04_*.mat", label: inner, bearing: KI04}
    - {file: "{condition}_KI05_*.mat", label: inner, bearing: KI05}
    - {file: "{condition}_KI07_*.mat", label: inner, bearing: KI07}
    - {file: "{condition}_KI08_*.mat", label: inner, bearing: KI08}
    - {file: "{condition}_KI14_*.mat", label: inner, bearing: KI14}
    - {file: "{condition}_KI16_*.mat", label: inner, bearing: KI16}
    - {file: "{condition}_KI17_*.mat", label: inner, bearing: KI17}
    - {file: "{condition}_KI18_*.mat", label: inner, bearing: KI18}
    - {file: "{condition}_KI21_*.mat", label: inner, bearing: KI21}
    - {file: "{condition}_KA01_*.mat", label: outer, bearing: KA01}
    - {file: "{condition}_KA03_*.mat", label: outer, bearing: KA03}
    - {file: "{condition}_KA04_*.mat", label: outer, bearing: KA04}
    - {file: "{condition}_KA05_*.mat", label: outer, bearing: KA05}
    - {file: "{condition}_KA06_*.mat", label: outer, bearing: KA06}
    - {file: "{condition}_KA07_*.mat", label: outer, bearing: KA07}
    - {file: "{condition}_KA08_*.mat", label: outer, bearing: KA08}
    - {file: "{condition}_KA09_*.mat", label: outer, bearing: KA09}
    - {file: "{condition}_KA15_*.mat", label: outer, bearing: KA15}
    - {file: "{condition}_KA16_*.mat", label: outer, bearing: KA16}
    - {file: "{condition}_KA22_*.mat", label: outer, bearing: KA22}
    - {file: "{condition}_KA30_*.mat", label: outer, bearing: KA30}
    - {file: "{condition}_KB23_*.mat", label: combined, bearing: KB23}
    - {file: "{condition}_KB24_*.mat", label: combined, bearing: KB24}
    - {file: "{condition}_KB27_*.mat", label: combined, bearing: KB27}
