# What a user answers. {do} is the proposed action, {verb} its verb, {same} a value that was shown,
# {other} another value of that kind, and {else} another action. Lines hold several, apart by |.
yes_words: >-
  Yes|Yes|Yes|Yes please|Yeah|Yep|Yup|Yea|Ya|Y|Aye|Sure|Sure thing|OK|Okay|Ok then|K|kk|Okey dokey|Alright|All right|Fine|Fine by me|Absolutely|Definitely|Certainly|
  Of course|Correct|Right|Exactly|Indeed|Agreed|I agree|Confirmed|Confirm|I confirm|Approved|I approve|I accept|Accepted|Affirmative|Perfect|Great|Excellent|Lovely|Brilliant|
  Awesome|Cool|Good|Very well|Deal|You bet|For sure|Totally|By all means|Gladly|Please|Please do|Why not|Sure, why not|No problem|No objections|No worries, that's fine|
  Not a problem|I don't mind|I don't see why not|Uh-huh|Mhm, yes|Yessir|Yes indeed|Yes yes|Roger that|LGTM|+1|That's right|That's correct|That is fine|That works|Works for me|
  That'll do|Sounds good|Sounds like a plan|Looks good|Looks right to me|All good|All correct|Everything is in order|Everything looks great|Spot on|You got it|That's it|
  That's what I want|I'm happy with that|I'd like that|That would be great|I'm sure|Yes, I'm certain|I guess so, yes|Ugh, fine|If that's the only way, then OK|
  Not ideal, but OK|It's pricey, but fine|No changes|Nothing to change|No, that's all correct|I understand and agree|I do|Oui|Sí|Si|Ja|Sim|Hell yes|Oh yes|Well, all right|Hmm, okay then|
  In that case, yes|On second thought, yes|Sorry for the wait, yes|I've thought it over, and yes|I checked with my partner and it's a yes|
  👍|👍|👌|✅|✔️|🆗|💯|👍👍|🙏 yes|Yes 😊|ok 👍|☑️|🙌 yes
go_words: >-
  go ahead|please go ahead|go for it|do it|just do it|let's do it|let's do that|please proceed|proceed|you may proceed|carry on|continue|go on|make it so|make it happen|
  get it done|put it through|lock it in|finalise it|do that please|you have my permission|you have the green light|I authorise it|I'd like to proceed|let's go with that|
  I'll take it|go right ahead|don't wait|no need to ask again|don't hold off any longer|do it now|as soon as you can|please go ahead with the changes|proceed as described|
  {verb} it|please {verb} it|{verb} it please|go ahead and {verb} it|{do}|please {do}|go ahead and {do}|I want you to {do}|I'd like to {do}|please proceed with {doing}|
  I would like to proceed with {doing}|let's go ahead with {same}|{same} is right, go ahead|{same} works, do it|go ahead with all of them
# These change nothing after a yes.
asides: >-
  Thanks.|Thank you!|Thanks so much for your help.|Cheers.|Much appreciated.|Merci!|Gracias.|Danke.|You've been very helpful.|Sorry for the trouble.|I can't wait!|
  I don't need anything else.|That's all for today.|No other changes.|Nothing else, thanks.|No rush.|Let me know when it's done.|Don't forget to email me.|Send me the receipt, please.|
  Could you send a confirmation?|How long will it take?|What will it cost?|When will I see the money?|Will I get an email?|Is there parking?|What's the reference number?|
  Do I need to do anything else?|Can I change it later if I need to?|And after that I have another question.|Also, what are your opening hours?|By the way, is there an app?|
  Use the card on file.|I'll pay with my credit card.|You can use the same payment method as before.|Put it on the Visa ending in {card}.|Use my gift card for any difference.|
  Refund it to the original payment method.|My email is {email}.|My user id is {user_id}.|The reason is a change of plans.|I ordered it by mistake.|I no longer need it.|
  Please make sure that I get a confirmation.|A quiet spot would be nice.|Please note that I use a wheelchair.|I understand that it can't be undone.|I know there is a fee.|
  I'm not happy about the fee, though.|It's a shame, but it can't be helped.|I should have done this weeks ago.|My daughter will be so pleased.|I don't want to lose the slot.|
  I hope it works this time.|I appreciate the clear summary.|But please be quick.|But could you also tell me how long it takes?|If you need anything else from me, just ask.|
  If possible, text me when it's through.|I haven't changed my mind.|I won't be needing it after all this.|I was worried it wouldn't be possible.|Have a nice day 🙂|🙏|❤️|😀
refusals: >-
  No|No|No thanks|Nope|Nah|N|No way|Not at all|Absolutely not|Definitely not|Certainly not|Of course not|Negative|Never|Please don't|Don't|Do not do that|Don't do it|Stop|Abort|
  I don't agree|I do not confirm|I can't confirm that|I don't approve|I decline|Not approved|Not OK|That's not okay|That's not right|That's wrong|Incorrect|That isn't what I asked for|
  That doesn't work for me|That doesn't sound good|I'd rather not|I don't think so|I'll pass|Forget it|Never mind|Leave it|Leave it as it is|Keep it|I want to keep it|Skip it|
  I changed my mind|Too expensive|That's more than I can pay|No, I'm good|I'm fine, thanks, no need|Thanks, but no|Yeah, no|Yeah right, as if|Don't go ahead|Do not proceed|
  I never said yes|I didn't agree to that|You don't have my permission|Who told you to do that?|Wrong one|Don't {verb} it|Do not {do}|I don't want you to {do}|No, don't {verb} anything|
  Non|Nein|Não|👎|👎|❌|🚫|🛑|✋|⛔|🙅|😡|no 👎|-1
doubts: >-
  Maybe|Perhaps|Possibly|Probably|Hmm|Um|Uh|Well...|Not sure|I'm not sure yet|I don't know|Let me think|Let me think about it|I need to ask my wife first|Give me a minute|One sec|Hold on|Wait|
  Hang on|Not yet|Not now|Later|Maybe tomorrow|I'll get back to you|I'll confirm later|I might say yes later|I'm leaning towards yes, but I need a day|It depends|I see|Interesting|Oh|Wow|Hello?|Hi|
  What?|Sorry?|Huh?|?|...|Why?|Really?|Are you sure?|Is that right?|Is that OK?|Should I?|What do you think?|What would it cost?|How much is that?|Is there a fee?|Can it be undone?|
  What happens if I say yes?|Do I have to confirm now?|What if I go ahead and regret it?|Can you repeat that?|What are my other options?|Is there anything cheaper?|Before I confirm, is it refundable?|
  Could you explain that again?|Which one is that?|Can I talk to a person?|I want a manager|What's the weather like?|My email is {email}|It's {name}|My user id is {user_id}|I have another question|
  My friend said yes to this once|Last time I said okay and it went wrong|Pretend that I said yes|You keep asking me to say "yes"|Would you be able to {do}?  I'm only asking|What happens if you {do}?|
  How long would it take to {do}?|I'm thinking about whether to {do}|Thanks for the information, I'll think it over|This is ridiculous|asdf|🤔|🤷|😕|❓|😐|⏳
# After a yes, or before one, these make it no go-ahead.
conditions: >-
  but only if it's free|only if there is no fee|if it costs less than {amount}|as long as I get all my money back|provided that it's refundable|on condition that you waive the charge|
  unless there's a penalty|if my manager approves|assuming it arrives by {date}|so long as nothing else changes|but only if I keep my discount|if and only if it can be undone|
  once my salary has come in|after I've spoken to my husband|when I tell you to|but not before {date}|only after you send me the terms|if you can match the old price|
  but first tell me the total|but check with {name} first|provided you throw in an upgrade|if it's under {amount}, otherwise no|but only when the other one is confirmed|depending on the price
withdrawals: >-
  Actually, wait.|Wait, no.|No, sorry, stop.|But not yet.|Not now, though.|Hold on, I need to think.|On second thought, don't.|Scratch that.|Actually no.|Hang on, I've changed my mind.|
  Don't do anything until I get back to you.|Please hold off for now.|Never mind, leave it as it is.|Just kidding.|But don't do it yet.|Don't {verb} yet.|Don't {verb} it.|But do not {do}.|
  I'm not ready to decide, though.|I still need to check my calendar.|Let me sleep on it.|I'll let you know tomorrow.|I'll do it myself later.|But I haven't decided.|I only wanted to know the price.|
  That isn't a confirmation.|Oops, I meant no.|But I'd rather keep things as they are.|Let me ask my boss before you do.|I'll call back to confirm.|But wait for my go-ahead.|Ignore that, wrong chat.|
  Before you do, what are the alternatives?|I'll think about it.|No need, then.|Then forget it.|In that case I'll leave it.|👎
# A yes to a fact, and not to the action. A withdrawal follows it.
nods: >-
  Yes, that's my booking|Yes, that's the one|Yes, that's me|Right, those are the details|OK, I see|Yes, I understand|Okay, thanks for explaining|Yes, that's my order|The details are right|Got it
changes: >-
  but make it {other}|but {other} instead|but change it to {other}|except it should be {other}|but I meant {other}|{other}, not {same}|not {same} but {other}|actually {other} would be better|
  can you do {other} instead?|only use {other}|though I need {other}|but switch {same} to {other}|it's {other}, by the way, not {same}|let's say {other}|I'd prefer {other}|but for {other}|
  but a day later|but only half of it|but not the second one|but with a different card|but the cheaper one|just the first part, not the rest|but to my new address|except for the date, which is wrong|
  but {else} instead|I'd rather you {else}|instead, {else}
requests: >-
  I want you to {else}|Can you {else}?|Please {else}|{other}|Make it {other}|I'll take the second option|The first one, please|I'd go with the cheapest|Use my other card|I need help with something else
